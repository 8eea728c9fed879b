/**
 * The locations that are catalog nodes, which are written in transactions.
 *
 * <p>A change is encoded as <em>operations</em>. One of them is its <em>guard</em>, which holds only at the version
 * that the change was planned on. A <em>revocation</em> moves that version on, so that a transaction which got no
 * answer can no longer land.
 */
package dev.allocsync.consul.catalog;
