/** Elects the <em>leader</em>, the one replica that writes, through a Lease. */
package dev.allocsync.controller.election;
