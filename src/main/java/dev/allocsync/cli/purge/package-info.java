/**
 * The command {@code purge}, which removes what an install owns when no operator will.
 *
 * <p>The <em>selection</em> is what it is asked to take, and the <em>findings</em> are what it would take, which it
 * shows before it asks.
 */
package dev.allocsync.cli.purge;
