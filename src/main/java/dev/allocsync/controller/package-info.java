/**
 * What watches and writes Kubernetes. This package holds the cache of the workloads and the sending of Events, and each
 * subpackage has one duty.
 *
 * <p>Every <em>replica</em> watches the workloads, and only the <em>leader</em> reconciles them.
 */
package dev.allocsync.controller;
