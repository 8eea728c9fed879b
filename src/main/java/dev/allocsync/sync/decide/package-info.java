/**
 * A pure function from one allocation's <i>view</i> to its <i>decision</i>. It owns no state.
 *
 * <p>The <i>plan</i> in a decision is what to write, and the <i>assessment</i> is how healthy the allocation is.
 */
package dev.allocsync.sync.decide;
