/**
 * What every part of the machine uses: the time, the jitter and the effects of the <i>step</i> under way, and the <i>lanes</i>
 * that bound requests to agents.
 */
package dev.allocsync.sync.step;
