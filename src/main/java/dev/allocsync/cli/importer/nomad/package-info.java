/**
 * Turns the task groups of Nomad's jobs into workloads that register the same services.
 *
 * <p>A service's <em>scope</em> is where it stands in its job. Nomad's variables become text where the job's
 * <em>environment</em> gives their value, and else a workload's variables.
 */
package dev.allocsync.cli.importer.nomad;
