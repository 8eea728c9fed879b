/**
 * The background threads that other packages use, and the waits between their tries.
 *
 * <p>A <em>back-off</em> gives waits that double up to a limit. A <em>serial task</em> runs on a shared pool, never
 * twice at once. <em>Uptime</em> is a clock that never jumps.
 */
package dev.allocsync.threads;
