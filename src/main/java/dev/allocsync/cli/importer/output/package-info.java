/**
 * What both importers write: manifests with legal names and no credentials.
 *
 * <p>A <em>note</em> says what changed its meaning on the way, or was <em>left out</em>.
 */
package dev.allocsync.cli.importer.output;
