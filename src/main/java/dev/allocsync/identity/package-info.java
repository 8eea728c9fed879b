/**
 * Gets, keeps and ends the Consul tokens of workloads, and the operator's own.
 *
 * <p>An <em>identity</em> is the ServiceAccount under which a workload acts, and must <em>consent</em> to that. A
 * <em>login</em> trades its token for one of Consul's through an auth method. A token is kept in a Secret until its
 * <em>logout</em>, which waits until no entry depends on it.
 */
package dev.allocsync.identity;
