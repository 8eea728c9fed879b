package dev.allocsync.sync;

import com.google.common.collect.LinkedHashMultiset;
import com.google.common.collect.Multiset;
import dev.allocsync.consul.Access;
import dev.allocsync.model.FailingCheck;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.SelfService;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the machine knows of one workload, declared or not. */
final class WorkloadState {
    final WorkloadKey key;
    final Map<String, AllocationState> allocations = new LinkedHashMap<>();
    final Tally tally = new Tally();
    final WriteBackoff backoff = new WriteBackoff();

    /** Those that have something to register or remove, or may have. */
    final Set<AllocationState> pending = new LinkedHashSet<>();

    /** Those of the pending ones that must be done before the workload is Ready. */
    final Set<AllocationState> awaited = new LinkedHashSet<>();

    /** How many entries and reserved places it has at each location. */
    final Multiset<String> locations = LinkedHashMultiset.create();

    /** Each location that it has had an entry at, or written to. */
    final Set<String> everAt = new LinkedHashSet<>();

    /** The names of the services whose entries went without being removed, which may only be hidden from the token. */
    final Set<String> vanished = new HashSet<>();

    // Two, so that a check that flaps does not keep an edit from being told.
    final Journal edits = new Journal();
    final Journal health = new Journal();

    /** What a former leader found failing, until this one has looked for itself. */
    List<FailingCheck> recalled = List.of();

    /** Whether its allocations have been compared with Consul, so that what fails from now on is news. */
    boolean isAssessed;

    /** The latest, without its allocations. Null if it only has entries. */
    @Nullable
    Declaration declaration;

    @Nullable
    SyncStatus published;

    /** Whether it has been declared since its status was last withdrawn. */
    boolean isAnnounced;

    int entries;
    int orphansTold;
    int probes;

    /** Whether allocations that become pending are awaited too: from an edit on, and while there are problems. */
    boolean awaitsAll;

    /** How many allocations are not idle, and how many have an edit that Consul does not hold yet. */
    int busy;

    int edited;

    long declaredAt = Step.NEVER;
    long reportDueAt = Step.NEVER;
    long wakeAt = Step.NEVER;

    /** Until then, a write that got no answer may still land. */
    long lateWriteUntil;

    WorkloadState(WorkloadKey key) {
        this.key = key;
    }

    AllocationState allocation(String name) {
        return allocations.computeIfAbsent(name, unused -> new AllocationState(this, name));
    }

    Access access() {
        return declaration == null ? Access.OPERATOR : declaration.access();
    }

    boolean isDeleting() {
        return declaration != null && declaration.version().deleting();
    }

    /** Whether it is declared only to have its entries removed. */
    boolean isOrphan() {
        return declaration != null && declaration.version().uid().isEmpty() && !key.equals(SelfService.KEY);
    }
}
