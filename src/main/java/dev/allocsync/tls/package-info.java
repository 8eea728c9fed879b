/** Reads the PEM files of authorities and of a client certificate, and reads them again when they change. */
package dev.allocsync.tls;
