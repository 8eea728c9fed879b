/**
 * Reads and checks the settings, and sets up the log.
 *
 * <p>A <em>setting</em> is both an environment variable and a flag, and the flag wins. The <em>mode</em> says where
 * instances are written and who probes them.
 */
package dev.allocsync.cli.settings;
