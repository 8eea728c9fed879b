package dev.allocsync.sync.machine;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Sets;
import com.google.common.primitives.Longs;
import dev.allocsync.model.Problem;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.install.Ownership;
import dev.allocsync.sync.observed.WorkloadEntries;
import dev.allocsync.sync.report.WorkloadView;
import dev.allocsync.sync.step.Step;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

/** Reports on each workload of the agenda, forgets those that are gone, and wakes those that wait for a time. */
final class Reporting {
    private final Parts parts;
    private final Agenda agenda;
    private final Deletions deletions;

    // When each workload is woken, in both directions.
    private final Map<Workload, Long> wakeTimes = new HashMap<>();
    private final NavigableMap<Long, Set<Workload>> sleeping = new TreeMap<>();

    Reporting(Parts parts, Agenda agenda, Deletions deletions) {
        this.parts = parts;
        this.agenda = agenda;
        this.deletions = deletions;
    }

    long nextWake() {
        return sleeping.isEmpty() ? Step.NEVER : sleeping.firstKey();
    }

    void wakeDue() {
        long now = parts.step().now();
        while (nextWake() <= now) {
            for (Workload workload : sleeping.pollFirstEntry().getValue()) {
                wakeTimes.remove(workload);
                agenda.decide(workload, workload.backoff().retryDue(now));
                agenda.report(workload);
            }
        }
    }

    void reportWhatChanged() {
        for (Workload workload : agenda.takeUnreported()) {
            workload.backoff().tidy();
            Declaration declaration = parts.declared().of(workload.key());
            long wakeAt = workload.backoff().nextRetry();
            if (declaration == null
                    || (declaration.isOfOrphans() && workload.allocations().isEmpty())) {
                withdraw(workload);
            } else {
                wakeAt = Longs.min(
                        wakeAt, report(workload, declaration), parts.losses().noticeEndsAt(workload.key()));
            }
            sleep(workload, wakeAt);
        }
    }

    /** Returns when to report again. */
    private long report(Workload workload, Declaration declaration) {
        WorkloadKey key = workload.key();
        boolean isDeleting = declaration.version().deleting();
        boolean isComplete = parts.locations().isComplete();
        WorkloadEntries entries = parts.cache().of(key);
        Problem outage = parts.locations()
                .outageFor(
                        Sets.union(entries.locations(), parts.placement().reservedBy(key)),
                        isDeleting ? entries.everAt() : Set.of());
        boolean isEmpty = outage == null
                && isComplete
                && workload.progress().isDone()
                && !parts.writes().isBusy(key);
        long askAt = isDeleting ? deletions.follow(workload, isEmpty) : Step.NEVER;
        Ownership ownership = parts.ownership();
        Rollout rollout = workload.rollout();
        WorkloadView view = new WorkloadView(
                declaration,
                rollout == null ? null : rollout.view(),
                outage,
                isComplete,
                ImmutableList.copyOf(Iterables.concat(workload.backoff().problems(), deletions.doubts(workload))),
                parts.losses().noticeOn(key).stream().toList(),
                isDeleting && !deletions.isConfirmed(workload),
                ownership.isOwner(),
                ownership.isRejected(),
                ownership.isCutOff()
                        && (parts.probes().hasAny(key) || parts.tags().hasAny(key)));
        return Math.min(askAt, workload.report().update(view));
    }

    private void withdraw(Workload workload) {
        WorkloadKey key = workload.key();
        // Only once its last write has ended, so that whoever hears of it can see what it leaves behind.
        if (!parts.writes().isBusy(key)) {
            workload.report().withdraw();
            parts.declared().forget(key);
            if (workload.allocations().isEmpty()) {
                parts.workloads().remove(workload);
                parts.cache().forget(key);
            }
        }
        workload.report()
                .tellOrphans(
                        parts.locations().isComplete() ? parts.cache().of(key).count() : 0);
    }

    private void sleep(Workload workload, long until) {
        Long before = until == Step.NEVER ? wakeTimes.remove(workload) : wakeTimes.put(workload, until);
        if (before != null && before != until) {
            sleeping.computeIfPresent(
                    before, (time, those) -> those.remove(workload) && those.isEmpty() ? null : those);
        }
        if (until != Step.NEVER) {
            sleeping.computeIfAbsent(until, unused -> new LinkedHashSet<>()).add(workload);
        }
    }
}
