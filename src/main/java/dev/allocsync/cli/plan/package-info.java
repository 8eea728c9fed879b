/**
 * The command {@code plan}, which judges manifests with the operator's own code and writes nothing.
 *
 * <p>A <em>manifest</em> is a resource in a file, and a <em>diagnostic</em> is an error or a warning about one. A
 * <em>live</em> plan also compares their instances with Consul's entries, and gives the <em>differences</em>.
 */
package dev.allocsync.cli.plan;
