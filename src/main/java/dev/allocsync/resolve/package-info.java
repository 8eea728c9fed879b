/**
 * Turns a spec and its allocations into instances, with no I/O.
 *
 * <p>A <em>template</em> is a part of the spec that is checked and parsed once, and a <em>scope</em> gives its
 * variables their values for one instance. A <em>problem</em> keeps an instance from being resolved, and its allocation
 * is then <em>held</em>: it keeps what it has in Consul. A <em>notice</em> names what is valid but probably not meant.
 */
package dev.allocsync.resolve;
