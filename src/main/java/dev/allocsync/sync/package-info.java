/**
 * The values that go into and come out of the state machine, and those that its parts share.
 *
 * <p>An <i>input</i> is something that the machine is told, and an <i>effect</i> something that it wants done. A
 * <i>declaration</i> is what one version of a workload asks for. A <i>view</i> is a plain value that one part's state is
 * shown to another in.
 */
package dev.allocsync.sync;
