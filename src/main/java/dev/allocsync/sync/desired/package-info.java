/**
 * What should be in Consul: the declarations, the results of the operator's probes, and what host names resolve to.
 */
package dev.allocsync.sync.desired;
