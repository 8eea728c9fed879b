/**
 * Offers services of Consul as Services of Kubernetes.
 *
 * <p>An <em>upstream</em> is a service that a workload asks for. One <em>watch</em> of Consul serves all who ask for
 * the same one. Its instances become the <em>endpoints</em> of an <em>imported</em> Service, in <em>slices</em> that
 * the workload owns.
 */
package dev.allocsync.upstream;
