/**
 * The state machine, which is the only caller of more than one part. Start at {@link SyncMachine#step}.
 *
 * <p>The <i>agenda</i> holds what has changed, and is decided on and reported on within the same step.
 */
package dev.allocsync.sync.machine;
