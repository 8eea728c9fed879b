package dev.allocsync.identity;

import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.WorkloadKey;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Looks at the identity that an edit names, so that a workload does not give up one that works for a mistyped one. */
public final class IdentityEdits {
    private static final Duration RETRY = Duration.ofSeconds(2);
    private static final Problem READING = new Problem(Reason.PROGRESSING, "identity: reading the ServiceAccount");

    private final IdentitySettings settings;
    private final Logins logins;
    private final ScheduledExecutorService threads;
    private final Consumer<WorkloadKey> wake;
    private final Map<WorkloadKey, Look> looks = new ConcurrentHashMap<>();

    IdentityEdits(
            IdentitySettings settings, Logins logins, ScheduledExecutorService threads, Consumer<WorkloadKey> wake) {
        this.settings = settings;
        this.logins = logins;
        this.threads = threads;
        this.wake = wake;
    }

    /** Why the newer spec's identity cannot replace the applied one's yet. The workload is woken when that changes. */
    public Optional<Problem> obstacleTo(WorkloadKey key, WorkloadSpec applied, WorkloadSpec newer) {
        boolean isEdited = !Objects.equals(applied.identity(), newer.identity());
        Optional<Problem> refusal = isEdited ? settings.rule().refusalOf(newer) : Optional.empty();
        Optional<String> account = settings.goalOf(newer)
                .filter(goal -> isEdited && refusal.isEmpty() && !goal.isOptional())
                .map(TokenGoal::account);
        if (account.isEmpty()) {
            forget(key);
            return refusal;
        }
        Look look = looks.get(key);
        if (look == null || !look.account.equals(account.get())) {
            look = new Look(key, account.get());
            looks.put(key, look);
            threads.execute(look);
        }
        return look.obstacle;
    }

    public void forget(WorkloadKey key) {
        looks.remove(key);
    }

    /** It repeats until the ServiceAccount exists and consents, or the edit has gone. */
    private final class Look implements Runnable {
        private final WorkloadKey key;
        private final String account;
        private volatile Optional<Problem> obstacle = Optional.of(READING);

        Look(WorkloadKey key, String account) {
            this.key = key;
            this.account = account;
        }

        @Override
        public void run() {
            if (!equals(looks.get(key))) {
                return;
            }
            Optional<Problem> before = obstacle;
            try {
                obstacle = logins.refusal(key.namespace(), account);
            } catch (IdentityFailure failed) {
                obstacle = Optional.of(failed.problem());
            }
            if (!obstacle.equals(before)) {
                wake.accept(key);
            }
            if (obstacle.isPresent()) {
                Future<?> unused = threads.schedule(this, RETRY.toMillis(), TimeUnit.MILLISECONDS);
            }
        }
    }
}
