/**
 * The command {@code run}, which is the operator.
 *
 * <p>A <em>replica</em> is one such process. It wires the other packages together for its mode, and serves health and
 * metrics over HTTP.
 */
package dev.allocsync.cli.run;
