/**
 * Talks to Consul: requests, tokens, failover between servers, and the JSON of services, checks and nodes.
 *
 * <p>A <em>location</em> is a catalog node or an agent, where entries are read and written. A <em>registry</em> gives
 * the locations of one mode, and its <em>layout</em> says where instances can go. A <em>member</em> is an agent as
 * gossip knows it. An install's <em>first node</em> also holds its <em>records</em>, such as who owns the cluster id.
 */
package dev.allocsync.consul;
