package dev.allocsync.cli.plan;

import com.google.common.collect.Maps;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Entry;
import dev.allocsync.model.MaintenanceCheck;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Supplier;

/**
 * Finds the drains of one workload that no file sets or lifts. The user may have other rights to Nodes than the
 * operator, and may not know that the install is drained. Where the applied spec differs from Consul just as the files
 * do, the cause is not the edit.
 */
final class OtherDrains {
    /** The allocations that only Consul has drained, and those that only the cluster has. */
    private final SortedSet<String> unseen = new TreeSet<>();

    private final SortedSet<String> unheeded = new TreeSet<>();

    /**
     * @param applied asked only if a drain differs
     * @param ofInstall the reason that the user gave for a drain of the install
     */
    OtherDrains(Desired desired, List<Entry> entries, Supplier<Desired> applied, String ofInstall) {
        Map<String, String> asked = reasonsIn(desired);
        List<Entry> differing = entries.stream()
                .filter(entry -> asked.containsKey(entry.allocation())
                        && "".equals(asked.get(entry.allocation())) == isDrained(entry))
                .toList();
        Map<String, String> inForce = differing.isEmpty() ? Map.of() : reasonsIn(applied.get());
        for (Entry entry : differing) {
            String reason = inForce.get(entry.allocation());
            if (reason == null || !reason.equals(asked.get(entry.allocation()))) {
                continue;
            }
            if (reason.isEmpty()) {
                unseen.add(entry.allocation());
            } else if (!reason.equals(ofInstall)) {
                unheeded.add(entry.allocation());
            }
        }
    }

    /** The entry as it would be without a drain that will outlast the edit. */
    Entry leftOutOf(Entry entry) {
        return unseen.contains(entry.allocation())
                ? entry.withChecks(entry.checks().stream()
                        .filter(check -> !MaintenanceCheck.hasId(check.id()))
                        .toList())
                : entry;
    }

    List<String> notices() {
        List<String> notices = new ArrayList<>();
        if (!unseen.isEmpty()) {
            notices.add(
                    "maintenance: a Node or the install drains " + named(unseen) + ", which these files do not change");
        }
        if (!unheeded.isEmpty()) {
            notices.add("maintenance: the cluster already asks to drain " + named(unheeded)
                    + ", which the operator has not done; allocsync check tells whether it runs and may read Nodes");
        }
        return notices;
    }

    private static Map<String, String> reasonsIn(Desired desired) {
        return Maps.transformValues(
                Maps.uniqueIndex(desired.allocations(), one -> one.allocation().name()), Resolved::maintenance);
    }

    private static boolean isDrained(Entry entry) {
        return entry.checks().stream().anyMatch(check -> MaintenanceCheck.hasId(check.id()));
    }

    private static String named(SortedSet<String> allocations) {
        return Text.quote(allocations.first())
                + (allocations.size() == 1 ? "" : " and " + (allocations.size() - 1) + " more");
    }
}
