package dev.allocsync.sync.decide;

import dev.allocsync.model.Entry;
import dev.allocsync.model.ReachableCheck;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Plan;
import dev.allocsync.plan.Planner;
import dev.allocsync.sync.EntryView;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** The health of the entries on catalog nodes whose workload is not declared. */
final class OrphanHealth {
    private OrphanHealth() {}

    static Plan plan(AllocationView view) {
        Circumstances install = view.install();
        List<Change.SetHealth> health = new ArrayList<>(0);
        for (EntryView one : view.entries()) {
            Entry entry = one.entry();
            String finding = view.orphanFindings().get(entry.id());
            if (one.location().isAgent()) {
                continue;
            }
            if (install.deadUpTo() > 0 && entry.version() <= install.deadUpTo()) {
                // A mark for silence would go again if a stranger answered at that address.
                health.addAll(Planner.planDead(List.of(ReachableCheck.removedFrom(entry)))
                        .health());
            } else if (finding != null && !install.isCutOff()) {
                List<Entry.CheckState> checks = checksFor(entry, finding, install.cluster());
                if (!Set.copyOf(checks).equals(Set.copyOf(entry.checks()))) {
                    health.add(new Change.SetHealth(entry, entry.withChecks(checks), List.of()));
                }
            }
        }
        return Plan.ofHealth(health);
    }

    /** The owner's own finding replaces those of guards. */
    private static List<Entry.CheckState> checksFor(Entry entry, String finding, String cluster) {
        List<Entry.CheckState> checks =
                new ArrayList<>(ReachableCheck.removedFrom(entry).checks());
        if (!finding.isEmpty()) {
            Entry.CheckState mark = ReachableCheck.of(entry.id(), cluster, finding);
            Entry.CheckState stored = entry.check(mark.id());
            checks.add(stored != null && mark.equals(stored.withVersion(0)) ? stored : mark);
        }
        return List.copyOf(checks);
    }
}
