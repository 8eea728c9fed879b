package dev.allocsync.sim;

import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import dev.allocsync.model.WorkloadKey;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** A finalizer and a token go only after their entries. Twins are left out, since either may have written an entry. */
final class CleanupRules {
    private final World world;
    private final Excuses excuses;
    private final Map<Release, Long> releasedAt = new HashMap<>();

    private record Release(Replica leader, WorkloadKey workload) {}

    CleanupRules(World world, Excuses excuses) {
        this.world = world;
        this.excuses = excuses;
    }

    void released(Replica leader, App app) {
        releasedAt.put(new Release(leader, app.key), world.time.now());
        requireNone(
                Lapse.OUTLIVES_FINALIZER,
                entry -> entry.isOwnedBy(leader.cluster.id) && entry.workload().equals(app.key));
    }

    /** An agent syncs an entry with the token that registered it. */
    void loggedOut(Token token) {
        requireNone(Lapse.OUTLIVES_TOKEN, entry -> entry.writer().equals(token.mark()));
    }

    /** A leader that has given up on a write keeps the finalizer for one more request timeout. */
    void landed(Sending sending) {
        if (world.hasTwins() || world.time.now() - Replica.TIMEOUT.toNanos() >= sending.givenUpAt) {
            return;
        }
        for (Entry entry : sending.entries()) {
            Violation.require(
                    releasedAt.getOrDefault(new Release(sending.sender, entry.workload()), 0L) <= sending.at
                            || world.consul.entries().stream()
                                    .noneMatch(stored -> stored.id().equals(entry.id())
                                            && stored.definition()
                                                    .address()
                                                    .equals(entry.definition().address())),
                    "finalizer released before a late write",
                    () -> Journal.describe(sending.request));
        }
    }

    private void requireNone(Lapse lapse, Predicate<Entry> which) {
        if (!world.hasTwins()) {
            world.consul.entries().stream().filter(which).forEach(entry -> excuses.require(lapse, List.of(entry)));
        }
    }
}
