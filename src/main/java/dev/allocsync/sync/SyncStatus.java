package dev.allocsync.sync;

import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import java.util.List;
import java.util.stream.Stream;

/**
 * How far Consul is from one declaration. It is the one way in which results leave the sync loop.
 *
 * @param problems the most telling first
 * @param pending whether work is under way that has met no problem yet
 */
public record SyncStatus(
        Declaration.Version version, List<Problem> problems, List<String> notices, boolean pending, Tally tally) {
    /** Of one kind. A status shows the first few, and counts the rest. */
    static final int MAX_PROBLEMS = 1000;

    /** Of a version that cannot be declared, because its allocations are not known. */
    public static SyncStatus undeclared(Declaration.Version version, Problem why) {
        return new SyncStatus(
                version, List.of(why), List.of(), false, Tally.unknown(0, "its allocations cannot be read"));
    }

    /** Consul holds what is asked; for a deletion, the catalog has confirmed that it lists nothing. */
    public boolean isSynced() {
        return problems.isEmpty() && !pending;
    }

    /** Adds what holds a deletion up outside the loop. */
    public SyncStatus with(Problem problem) {
        return problem.reason() == Reason.PROGRESSING
                ? new SyncStatus(version, problems, notices, true, tally)
                : new SyncStatus(
                        version,
                        Stream.concat(problems.stream(), Stream.of(problem)).toList(),
                        notices,
                        pending,
                        tally);
    }
}
