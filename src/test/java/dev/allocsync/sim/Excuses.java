package dev.allocsync.sim;

import dev.allocsync.model.Entry;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/** The excuses that are in force. Each names its instances and has an end, and no rule makes an exception of its own. */
final class Excuses {
    /** Longer than any bound, so that no question reaches back further. */
    private static final long KEPT = Scheduler.millis(4000);

    final Totals totals = new Totals();

    private final Scheduler time;
    private final List<Grant> grants = new ArrayList<>();
    private final Set<List<Object>> counted = new HashSet<>();

    private record Grant(Excuse excuse, Predicate<Entry> instances, long until) {}

    Excuses(Scheduler time) {
        this.time = time;
    }

    void grant(Excuse excuse, Predicate<Entry> instances, long until) {
        grants.add(new Grant(excuse, instances, until));
    }

    /** Moves the end of those grants that have not ended. */
    void prolong(Excuse excuse, long until) {
        grants.replaceAll(grant -> grant.excuse() == excuse && grant.until() >= time.now() && grant.until() < until
                ? new Grant(excuse, grant.instances(), until)
                : grant);
    }

    void forgetOld() {
        grants.removeIf(grant -> grant.until() < time.now() - KEPT);
    }

    /** Whether an excuse is in force now. Asking counts for nothing. */
    boolean isExcused(Lapse lapse, Entry entry) {
        return grants.stream().anyMatch(grant -> covers(grant, lapse, entry, time.now()));
    }

    /** For a lapse that must not happen at all. */
    void require(Lapse lapse, List<Entry> entries) {
        require(lapse, entries, time.now(), 0);
    }

    /**
     * Throws unless one of the entries has an excuse, and counts the lapse once. The bound starts anew when an excuse ends.
     *
     * @param since when the lapse began
     * @param bound how long it may last
     */
    void require(Lapse lapse, List<Entry> entries, long since, long bound) {
        Entry first = entries.get(0);
        for (Grant grant : grants) {
            if (entries.stream().anyMatch(entry -> covers(grant, lapse, entry, time.now() - bound))) {
                if (counted.add(List.of(
                        lapse, first.definition().address(), first.definition().port(), since))) {
                    totals.excused(grant.excuse());
                }
                return;
            }
        }
        throw new Violation(
                lapse.rule,
                Journal.describe(first) + " on " + first.location() + ", from " + Journal.seconds(since) + " to "
                        + Journal.seconds(time.now()));
    }

    private static boolean covers(Grant grant, Lapse lapse, Entry entry, long from) {
        return grant.until() >= from
                && grant.excuse().covers(lapse)
                && grant.instances().test(entry);
    }
}
