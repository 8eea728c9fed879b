/**
 * Opens a Pod's <em>readiness gate</em> once every workload that selects it has it healthy in the catalog, so that a
 * rollout waits for Consul.
 */
package dev.allocsync.controller.gate;
