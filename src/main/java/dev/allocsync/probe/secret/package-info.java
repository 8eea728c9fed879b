/** Reads the Secrets whose values checks send as headers. */
package dev.allocsync.probe.secret;
