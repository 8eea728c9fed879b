package dev.allocsync.cli.plan;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import dev.allocsync.api.UpdateStrategy;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Probe;
import dev.allocsync.model.ReadinessCheck;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Source;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Tells from what Consul holds which of a workload's passing entries an edit would change only after it has been tried. */
final class TriedEdits {
    private static final String NOTE =
            "tried first: this stays as it is until enough allocations pass under the new spec";

    private final @Nullable WorkloadSpec spec;
    private final Map<String, Resolved> allocations;
    private final List<Entry> entries;

    /** Whether the edit only takes allocations out of a list, which is done at once. */
    private final boolean isOnlyShorter;

    /** @param spec null for a workload that is deleted */
    TriedEdits(@Nullable WorkloadSpec spec, Desired desired, List<Entry> entries) {
        this.spec = spec;
        this.entries = entries;
        allocations =
                Maps.uniqueIndex(desired.allocations(), one -> one.allocation().name());
        isOnlyShorter = spec != null
                && Source.of(spec) instanceof Source.Listed
                && entries.stream().noneMatch(ReadinessCheck::isOn)
                && Set.copyOf(Lists.transform(entries, Entry::allocation)).containsAll(allocations.keySet());
    }

    /** @param old an entry that the edit changes or removes */
    List<String> noteOn(Entry old) {
        if (spec == null
                || spec.updateStrategy() == UpdateStrategy.IMMEDIATE
                || spec.services().isEmpty()
                || old.ownHealth() != Health.PASSING) {
            return List.of();
        }
        Resolved next = allocations.get(old.allocation());
        boolean isTried = next == null
                ? !isOnlyShorter
                : next.instances().stream().anyMatch(instance -> carriesOn(instance, old) && probesAnew(instance, old));
        return isTried ? List.of(NOTE) : List.of();
    }

    /** Under the same name, or under a new one with its port. */
    private boolean carriesOn(Instance instance, Entry old) {
        return instance.definition().name().equalsIgnoreCase(old.definition().name())
                || (instance.definition().port() == old.definition().port()
                        && entries.stream().noneMatch(own -> own.id().equals(instance.id())));
    }

    private static boolean probesAnew(Instance instance, Entry old) {
        return instance.checks().stream()
                .filter(check -> check.probe() instanceof Probe.Periodic)
                .anyMatch(check ->
                        old.checks().stream().noneMatch(state -> state.id().endsWith(Marks.hashOf(check.id()))));
    }
}
