/**
 * The locations that are Consul agents, which probe their own checks and sync to the catalog.
 *
 * <p>An agent's answer does not show that the catalog has a write, so its entries are compared with the catalog's. One
 * on which they differ is <em>unsettled</em>. The <em>writer</em> mark tells with which token the agent syncs an entry.
 */
package dev.allocsync.consul.agent;
