package dev.allocsync.sync.decide;

import com.google.common.collect.Comparators;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import dev.allocsync.model.Check;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Probe;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Plan;
import dev.allocsync.sync.EntryView;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** How one allocation stands in a service, for consumers that ask for passing instances. Of two, the later one counts. */
public enum Presence {
    /** It passes, and its plan ends that. */
    LEAVING,
    /** It will pass once its plan is written, or may once the probe that it waits for has ended. */
    ENTERING,
    STAYING;

    /** By the name of each service in which it has one. */
    static Map<String, Presence> byService(AllocationView view, Plan plan) {
        Map<String, Presence> found = new HashMap<>(2);
        List<Change> changes =
                ImmutableList.copyOf(Iterables.concat(plan.health(), plan.registrations(), plan.removals()));
        for (EntryView one : view.entries()) {
            Entry entry = one.entry();
            if (entry.health() == Health.PASSING) {
                boolean leaves = Iterables.any(
                        changes,
                        change -> change.entry().id().equals(entry.id())
                                && change.entry().location().equals(entry.location())
                                && !passesAfter(change));
                note(found, entry.definition(), leaves ? LEAVING : STAYING);
            }
        }
        changes.stream()
                .filter(Presence::passesAfter)
                .forEach(change -> note(found, change.entry().definition(), ENTERING));
        for (Instance instance :
                view.desired() == null ? List.<Instance>of() : view.desired().instances()) {
            if (view.awaitsProbe(instance) && Iterables.all(instance.checks(), Presence::mayPass)) {
                note(found, instance.definition(), ENTERING);
            }
        }
        return Map.copyOf(found);
    }

    private static boolean passesAfter(Change change) {
        return !(change instanceof Change.Deregister) && change.entry().health() == Health.PASSING;
    }

    private static boolean mayPass(Check check) {
        return !(check.probe() instanceof Probe.Fixed fixed) || fixed.status() == Health.PASSING;
    }

    private static void note(Map<String, Presence> found, Definition service, Presence presence) {
        found.merge(service.name(), presence, Comparators::max);
    }
}
