/**
 * What is in Consul, as last read and since written.
 *
 * <p>A <i>location</i> is a catalog node or an agent. A <i>survey</i> finds out which there are, a <i>read</i> lists the
 * entries of one, and a <i>resync</i> is a survey and a read of each. A <i>member</i> is an agent as Consul's cluster knows it.
 */
package dev.allocsync.sync.observed;
