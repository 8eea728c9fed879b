/**
 * This install among others on the same Consul.
 *
 * <p>The <i>owner</i> of a cluster id may write under it, and another install can <i>claim</i> it. A <i>guard</i> is an
 * install that takes a <i>peer</i> out of service when that peer's whole cluster has gone dark.
 */
package dev.allocsync.sync.install;
