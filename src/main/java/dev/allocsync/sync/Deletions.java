package dev.allocsync.sync;

import static java.util.Objects.requireNonNull;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.model.Problem;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.threads.Backoff;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Confirms deletions. Once nothing of a workload is left in the cache, and no write of it can land any more, a
 * consistent read of its own entries must find none.
 */
final class Deletions {
    private static final int AT_ONCE = 4;

    private final Step step;
    private final Locations locations;
    private final Map<WorkloadState, Deletion> deletions = new LinkedHashMap<>();
    private final Set<WorkloadState> due = new LinkedHashSet<>();
    private final Map<WorkloadKey, Deletion> asked = new HashMap<>();

    private static final class Deletion {
        /** An empty listing proves nothing for a name that the token may not read. */
        final Set<String> names = new TreeSet<>();

        /** False once an entry has turned up after the question was asked. */
        boolean isAnswerGood;

        boolean isConfirmed;
        int failures;
        long retryAt;

        @Nullable
        Problem doubt;
    }

    Deletions(Step step, Locations locations) {
        this.step = step;
        this.locations = locations;
    }

    /** Call it before the workload forgets what it asked for. */
    void declared(WorkloadState workload, Declaration next) {
        if (workload.declaration != null && workload.declaration.version().equals(next.version())) {
            Optional.ofNullable(deletions.get(workload))
                    .ifPresent(deletion -> deletion.names.addAll(next.registeredNames()));
            return;
        }
        forget(workload);
        if (next.version().deleting()) {
            Deletion deletion = new Deletion();
            deletion.names.addAll(next.registeredNames());
            deletion.names.addAll(workload.tally.serviceNames());
            deletion.names.addAll(workload.vanished);
            deletions.put(workload, deletion);
        }
    }

    void forget(WorkloadState workload) {
        deletions.remove(workload);
        due.remove(workload);
    }

    /** Asks Consul if it is time to, and returns when to look again. */
    long follow(WorkloadState workload, boolean isEmpty) {
        Deletion deletion = requireNonNull(deletions.get(workload));
        long earliest = Math.max(deletion.retryAt, workload.lateWriteUntil);
        due.remove(workload);
        if (!isEmpty) {
            deletion.isConfirmed = false;
            deletion.isAnswerGood = false;
        } else if (!deletion.isConfirmed && !asked.containsKey(workload.key)) {
            if (step.now() < earliest) {
                return earliest;
            }
            due.add(workload);
        }
        return Step.NEVER;
    }

    boolean isConfirmed(WorkloadState workload) {
        return requireNonNull(deletions.get(workload)).isConfirmed;
    }

    Stream<Problem> doubts(WorkloadState workload) {
        return Stream.ofNullable(deletions.get(workload)).flatMap(deletion -> Stream.ofNullable(deletion.doubt));
    }

    void advance() {
        while (asked.size() < AT_ONCE && !due.isEmpty()) {
            WorkloadState workload = due.iterator().next();
            due.remove(workload);
            Deletion deletion = requireNonNull(deletions.get(workload));
            deletion.isAnswerGood = true;
            asked.put(workload.key, deletion);
            List<String> places = workload.everAt.stream().filter(this::isOpen).toList();
            step.emit(new Effect.ConfirmDeletion(
                    workload.key,
                    places.isEmpty()
                            ? List.of(requireNonNull(locations.layout()).nameOf(0))
                            : places,
                    List.copyOf(deletion.names)));
        }
    }

    /** @param unclear the locations that still list something of it */
    void answered(WorkloadKey key, List<String> unclear, @Nullable ConsulFailure failure) {
        Deletion deletion = requireNonNull(asked.remove(key));
        deletion.doubt = failure == null ? null : failure.problem();
        deletion.isConfirmed = deletion.isAnswerGood && failure == null && unclear.isEmpty();
        if (failure != null || !unclear.isEmpty()) {
            deletion.retryAt = step.retryAfter(++deletion.failures, Backoff.LONGEST);
        }
        unclear.stream()
                .filter(this::isOpen)
                .forEach(name -> locations.get(name).hurry());
    }

    private boolean isOpen(String name) {
        return locations.has(name) && locations.get(name).phase == LocationState.Phase.OPEN;
    }
}
