/**
 * Reads the YAML and JSON that users give to the commands, and writes what the commands print.
 *
 * <p>A <em>document</em> is one resource or job in a file, with the line of each field, so that an error can point at
 * it.
 */
package dev.allocsync.cli.files;
