/**
 * Finds a workload's allocations among Pods, Services, Ingresses and routes, and wakes it when they may have changed.
 *
 * <p>A <em>cache</em> follows one kind of resource, and keeps of each object only the small view that a {@code Cached}
 * type holds. An {@link dev.allocsync.source.AllocationSource} reads those caches for one version of one spec. A
 * <em>backend</em> is a Service behind an Ingress or a route.
 */
package dev.allocsync.source;
