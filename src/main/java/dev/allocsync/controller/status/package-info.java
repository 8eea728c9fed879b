/** Words how far a workload is synced as its status and <em>conditions</em>, and writes that when it has changed. */
package dev.allocsync.controller.status;
