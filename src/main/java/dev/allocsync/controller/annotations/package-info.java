/**
 * Registers Services by the annotations of consul-k8s's catalog sync.
 *
 * <p>A <em>synced</em> Service gets an <em>owned workload</em> of its own name, which is then reconciled like any
 * other. A <em>judgement</em> says what becomes of one Service.
 */
package dev.allocsync.controller.annotations;
