/**
 * What is published of a workload: its status, and the lines of its <i>journal</i> in the log and in Events.
 */
package dev.allocsync.sync.report;
