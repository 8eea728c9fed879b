/**
 * The plain values that the other packages share. Nothing here does I/O or reads a clock.
 *
 * <p>An <em>allocation</em> is one running copy of a workload. A <em>source</em> is where a spec takes them from, and
 * an <em>origin</em> is what that source knows of one. An <em>instance</em> is one service of one allocation as the
 * spec asks for it, and an <em>entry</em> is an instance as Consul holds it. Both have a <em>definition</em>, which is
 * all but their checks. A check's <em>probe</em> says how its status is found, and a <em>verdict</em> is that status
 * after the thresholds. <em>Marks</em> are the IDs and meta by which the operator knows its entries.
 */
package dev.allocsync.model;
