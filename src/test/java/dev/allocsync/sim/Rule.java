package dev.allocsync.sim;

import com.google.common.collect.ListMultimap;
import dev.allocsync.model.Entry;

/** What must hold at every moment. {@link Oracle} lists the rules, and asks each after every change. */
interface Rule {
    /**
     * Reports a {@link Lapse} through {@link Excuses#require}.
     *
     * @param catalog the entries by their address
     */
    void judge(ListMultimap<String, Entry> catalog);
}
