/**
 * Compares what one allocation asks with what Consul holds, with no I/O, clock or mode.
 *
 * <p>A <i>plan</i> is the <i>changes</i> that close the gap. An <i>old entry</i> is one that the spec no longer gives, and its
 * <i>successors</i> are the instances that take its place.
 */
package dev.allocsync.plan;
