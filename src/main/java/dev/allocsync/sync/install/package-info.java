/**
 * This install among others on the same Consul.
 *
 * <p>The <i>owner</i> of a cluster id may write under it, and another install can <i>claim</i> it. A <i>guard</i> is an
 * install that takes a <i>peer</i>'s dead instances out of service while that peer's operator does not answer.
 */
package dev.allocsync.sync.install;
