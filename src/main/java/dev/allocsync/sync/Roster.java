package dev.allocsync.sync;

import com.google.common.collect.Lists;
import dev.allocsync.consul.Access;
import dev.allocsync.model.Desired;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.SelfService;
import dev.allocsync.threads.Uptime;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/** The workloads that the sync loop knows, and which of them are due for a turn. */
final class Roster {
    private final Map<WorkloadKey, Tracked> tracked = new HashMap<>();
    private final Set<Tracked> queue = new LinkedHashSet<>();
    private final Predicate<WorkloadKey> exists;
    private final Function<WorkloadKey, RunningProbes> probesFor;
    private long nextRetry = Uptime.NEVER;

    /** @param exists whether the cache of resources has the workload */
    Roster(Predicate<WorkloadKey> exists, Function<WorkloadKey, RunningProbes> probesFor) {
        this.exists = exists;
        this.probesFor = probesFor;
    }

    Collection<Tracked> all() {
        return tracked.values();
    }

    Optional<Tracked> find(WorkloadKey key) {
        return Optional.ofNullable(tracked.get(key));
    }

    void track(Declaration declaration) {
        Tracked known = tracked.get(declaration.key());
        if (known == null) {
            known = new Tracked(declaration, probesFor.apply(declaration.key()));
            tracked.put(declaration.key(), known);
        } else if (known.declaration().equals(declaration)) {
            return;
        }
        known.declare(declaration);
        queue.add(known);
    }

    /** Unless the workload has appeared meanwhile. */
    void trackOrphan(WorkloadKey key) {
        if (!tracked.containsKey(key) && !exists.test(key)) {
            track(Declaration.standalone(key, Desired.NOTHING));
        }
    }

    void enqueue(Tracked one) {
        queue.add(one);
    }

    void enqueue(Set<WorkloadKey> keys) {
        keys.forEach(key -> find(key).ifPresent(queue::add));
    }

    boolean hasWaiting() {
        return !queue.isEmpty();
    }

    Tracked takeNext() {
        Tracked next = queue.iterator().next();
        queue.remove(next);
        return next;
    }

    void clearQueue() {
        queue.clear();
    }

    long nextRetry() {
        return nextRetry;
    }

    void noteRetryOf(Tracked one) {
        nextRetry = Math.min(nextRetry, one.nextRetry());
    }

    void enqueueRetries(long now) {
        nextRetry = Uptime.NEVER;
        for (Tracked one : tracked.values()) {
            if (one.nextRetry() <= now) {
                queue.add(one);
            } else {
                noteRetryOf(one);
            }
        }
    }

    /** Returns those that it forgot. The entries of one that went without waiting for its finalizer become orphans. */
    List<WorkloadKey> forgetObsolete(View view) {
        List<Tracked> obsolete =
                tracked.values().stream().filter(one -> isObsolete(one, view)).toList();
        for (Tracked one : obsolete) {
            tracked.remove(one.key());
            queue.remove(one);
            one.probes.stopAll();
        }
        return Lists.transform(obsolete, Tracked::key);
    }

    /** Of the tokens that some entry or declaration needs. Empty while a write may have added to them unseen. */
    Optional<Set<String>> marksInUse(View view) {
        Set<String> marks = new HashSet<>(view.writers());
        for (Tracked one : tracked.values()) {
            if (one.hasUnsureWrite()) {
                return Optional.empty();
            }
            if (one.declaration().access() instanceof Access.Granted granted) {
                marks.add(granted.token().mark());
            }
        }
        return Optional.of(marks);
    }

    private boolean isObsolete(Tracked one, View view) {
        if (one.isOrphan()) {
            return view.entriesOf(one.key()).isEmpty() || exists.test(one.key());
        }
        return !one.key().equals(SelfService.KEY) && !exists.test(one.key());
    }
}
