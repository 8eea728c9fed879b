/** Builds the client of Kubernetes that the commands share. */
package dev.allocsync.cli.kubernetes;
