/**
 * The program's entry point, which picks a <em>command</em> and reports a wrong command line. Each command has a
 * subpackage.
 */
package dev.allocsync.cli;
