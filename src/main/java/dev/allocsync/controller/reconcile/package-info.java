/**
 * Hands the sync loop what each workload asks for, and reports how it stands. It never waits for Consul.
 *
 * <p>A <em>declaration</em> is complete for a new version of a spec, and after that holds only the allocations that
 * have changed. The <em>finalizer</em> keeps a deleted workload until its entries are gone. The <em>heap budget</em>
 * bounds what all workloads may hold together.
 */
package dev.allocsync.controller.reconcile;
