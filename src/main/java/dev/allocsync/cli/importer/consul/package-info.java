/**
 * Turns Consul's service definitions, and its answers about services, into workloads.
 *
 * <p>A <em>registration</em> is one instance as one input describes it. Instances have the same <em>shape</em> if they
 * differ only in what an allocation can have for itself, and can then share a workload.
 */
package dev.allocsync.cli.importer.consul;
