/**
 * The command {@code status}, which holds what Kubernetes says of each workload against what Consul lists.
 *
 * <p>A <em>view</em> is what Kubernetes has of one workload. The <em>report</em> is printed as tables or as JSON.
 */
package dev.allocsync.cli.status;
