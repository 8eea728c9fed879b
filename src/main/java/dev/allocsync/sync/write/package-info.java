/**
 * When a decision is written.
 *
 * <p>An allocation's <i>work</i> waits in the queue until it joins a <i>batch</i>, which is one request. A write is <i>in
 * doubt</i> from an unknown outcome until the next read of its location.
 */
package dev.allocsync.sync.write;
