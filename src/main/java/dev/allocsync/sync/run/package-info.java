/**
 * The threads and the I/O around the machine: its loop, its requests to Consul, and its metrics.
 */
package dev.allocsync.sync.run;
