/**
 * The types of the resource ConsulWorkload, from which the CRD and the JSON Schema are generated.
 *
 * <p>A <em>workload</em> is one such resource. Its <em>spec</em> names a source of allocations and the services that
 * each offers. A text, list or map that is absent reads as empty, and no constructor throws, since one resource that
 * cannot be read would stop the operator.
 */
package dev.allocsync.api;
