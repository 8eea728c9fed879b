/**
 * Runs script checks in Pods, through the exec API of Kubernetes.
 *
 * <p>A <em>session</em> is one run of a script. It needs one of a bounded number of <em>slots</em>, so that scripts
 * that hang starve no others.
 */
package dev.allocsync.probe.exec;
