/**
 * Applies {@code checkRestart}.
 *
 * <p>A <em>reading</em> is a check's status together with its rule. An allocation that has been <em>ill</em> for long
 * enough is restarted, which for a Pod means <em>evicted</em>. A workload loses one Pod at a time.
 */
package dev.allocsync.controller.restart;
