/**
 * Runs the checks that the operator probes itself, each on its schedule.
 *
 * <p>An <em>attempt</em> is one run of a probe, and an <em>exchange</em> is what it says and expects on its connection.
 * Its <em>result</em> becomes a <em>verdict</em> once it has passed the check's thresholds. The operator is <em>cut
 * off</em> when so many targets are silent that its own network is the likelier cause.
 */
package dev.allocsync.probe;
