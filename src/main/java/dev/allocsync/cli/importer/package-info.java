/**
 * The command {@code import}, which tells Nomad's documents from Consul's, and gathers the workloads that the importer
 * of each gives.
 */
package dev.allocsync.cli.importer;
