package dev.allocsync.sync.machine;

import static java.util.Objects.requireNonNull;

import dev.allocsync.model.Problem;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.Input;
import dev.allocsync.sync.step.Step;
import dev.allocsync.threads.Backoff;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Confirms deletions. Once nothing of a workload is left in the cache, and no write of it can land any more, a
 * consistent read of its own entries must find none.
 */
final class Deletions {
    private static final int AT_ONCE = 4;

    private final Parts parts;
    private final Map<Workload, Deletion> deletions = new HashMap<>();
    private final Set<Workload> due = new LinkedHashSet<>();

    /** The deletion may have been forgotten since, and the workload too. */
    private final Map<WorkloadKey, Deletion> asked = new HashMap<>();

    private enum State {
        UNCONFIRMED,
        /** No entry has turned up since Consul was asked. */
        ASKED,
        CONFIRMED
    }

    private static final class Deletion {
        /** An empty listing proves nothing for a name that the token may not read. */
        private final Set<String> names = new TreeSet<>();

        private State state = State.UNCONFIRMED;
        private int failures;
        private long retryAt;
        private @Nullable Problem doubt;

        void become(State next) {
            state = next;
        }

        void answered(Input.DeletionAnswered answer, Step step) {
            boolean isClear = answer.failure() == null && answer.unclear().isEmpty();
            doubt = answer.failure() == null ? null : answer.failure().problem();
            state = isClear && state == State.ASKED ? State.CONFIRMED : State.UNCONFIRMED;
            if (!isClear) {
                retryAt = step.retryAfter(++failures, Backoff.LONGEST);
            }
        }
    }

    Deletions(Parts parts) {
        this.parts = parts;
    }

    boolean isConfirmed(Workload workload) {
        return of(workload).state == State.CONFIRMED;
    }

    List<Problem> doubts(Workload workload) {
        Deletion deletion = deletions.get(workload);
        return deletion == null || deletion.doubt == null ? List.of() : List.of(deletion.doubt);
    }

    /** Call it before the workload's report forgets the services that it had. */
    void declared(Workload workload, Declaration next, boolean isNewVersion) {
        if (isNewVersion) {
            forget(workload);
        }
        if (next.version().deleting()) {
            Set<String> names = deletions.computeIfAbsent(workload, unused -> new Deletion()).names;
            names.addAll(next.registeredNames());
            if (isNewVersion) {
                names.addAll(workload.report().serviceNames());
                names.addAll(parts.cache().of(workload.key()).vanished());
            }
        }
    }

    void forget(Workload workload) {
        deletions.remove(workload);
        due.remove(workload);
    }

    /** Has Consul asked if it is time to, and returns when to look again. */
    long follow(Workload workload, boolean isEmpty) {
        Deletion deletion = of(workload);
        long earliest = Math.max(deletion.retryAt, parts.cache().lateWriteUntil(workload.key()));
        due.remove(workload);
        if (!isEmpty) {
            deletion.become(State.UNCONFIRMED);
        } else if (deletion.state != State.CONFIRMED && !asked.containsKey(workload.key())) {
            if (parts.step().now() < earliest) {
                return earliest;
            }
            due.add(workload);
        }
        return Step.NEVER;
    }

    void askWhatIsDue() {
        while (asked.size() < AT_ONCE && !due.isEmpty()) {
            Workload workload = due.iterator().next();
            due.remove(workload);
            Deletion deletion = of(workload);
            deletion.become(State.ASKED);
            asked.put(workload.key(), deletion);
            List<String> places = parts.cache().of(workload.key()).everAt().stream()
                    .filter(parts.locations()::isInUse)
                    .toList();
            parts.step()
                    .emit(new Effect.ConfirmDeletion(
                            workload.key(),
                            places.isEmpty()
                                    ? List.of(requireNonNull(parts.locations().layout())
                                            .nameOf(0))
                                    : places,
                            List.copyOf(deletion.names)));
        }
    }

    void answered(Input.DeletionAnswered answer) {
        requireNonNull(asked.remove(answer.workload())).answered(answer, parts.step());
        answer.unclear().stream()
                .filter(parts.locations()::isInUse)
                .forEach(name -> parts.locations().get(name).hurry());
    }

    private Deletion of(Workload workload) {
        return requireNonNull(deletions.get(workload));
    }
}
