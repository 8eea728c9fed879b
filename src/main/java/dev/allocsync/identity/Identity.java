package dev.allocsync.identity;

import com.google.common.collect.Comparators;
import dev.allocsync.consul.Access;
import dev.allocsync.consul.Acl;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.SyncStatuses;
import dev.allocsync.threads.Backoff;
import dev.allocsync.threads.Pause;
import dev.allocsync.threads.SerialTask;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps one workload's tokens in line with its wish. Other threads only set the wish and read the answer. */
final class Identity {
    static final Access AWAITED = new Access.Withheld(new Problem(Reason.PROGRESSING, "identity: logging in"));

    private static final Logger LOG = LoggerFactory.getLogger(Identity.class);
    private static final Duration RETIREMENT_POLL = Duration.ofMillis(500);

    final Keyring keyring;

    private final WorkloadKey key;
    private final Parts parts;
    private final SerialTask chore;
    private final Pause nextCheck;
    private final Attempts attempts;
    private final Pause nextTidying;
    private volatile Wish wish = Wish.of(Wish.Aim.KEEP);
    private volatile Answer answer = new Answer(wish, Access.OPERATOR, Optional.empty());

    private volatile boolean claimed;
    private Wish served = wish;
    private Optional<Problem> refusal = Optional.empty();
    private Consent consent = Consent.UNKNOWN;

    private Optional<Problem> tidyingProblem = Optional.empty();

    /** What all identities work with. */
    record Parts(
            IdentitySettings settings,
            Logins logins,
            Acl acl,
            TokenSecrets secrets,
            SyncStatuses board,
            ScheduledExecutorService chores,
            ScheduledExecutorService loginThreads,
            BooleanSupplier mayWrite,
            Consumer<WorkloadKey> wake) {}

    private enum Consent {
        UNKNOWN,
        GIVEN,
        REFUSED
    }

    /** @param unfinished why a token that should be gone is not */
    private record Answer(Wish wish, Access access, Optional<Problem> unfinished) {}

    Identity(WorkloadKey key, Parts parts) {
        this.key = key;
        this.parts = parts;
        keyring = new Keyring(parts.secrets(), parts.acl(), parts.board());
        chore = new SerialTask(parts.chores(), key, this::step);
        nextCheck = new Pause(parts.settings().interval());
        attempts = new Attempts(key, parts, keyring, chore);
        nextTidying = new Pause(parts.settings().interval());
    }

    void adopt(Login saved) {
        keyring.addSaved(saved);
        saved.token().whenGone(chore::ask);
        chore.ask();
    }

    /** A login under way has saved its token before the keyring has it. */
    boolean mayHold(Token token) {
        return attempts.isUnderWay() || keyring.has(token);
    }

    boolean isUnclaimed() {
        return !claimed;
    }

    void beginLeaving() {
        if (wish.aim() != Wish.Aim.END) {
            want(Wish.of(Wish.Aim.KEEP));
        }
    }

    void want(Wish next) {
        claimed = true;
        if (!next.equals(wish)) {
            wish = next;
            chore.ask();
        }
    }

    Access access() {
        Answer latest = answer;
        if (wish.aim() == Wish.Aim.USE) {
            return latest.wish().equals(wish) ? latest.access() : AWAITED;
        }
        return wish.aim() != Wish.Aim.RETIRE && latest.access() instanceof Access.Granted
                ? latest.access()
                : Access.OPERATOR;
    }

    Optional<Problem> unfinished() {
        return answer.unfinished();
    }

    boolean isSpent() {
        return wish.aim() != Wish.Aim.USE && !attempts.isUnderWay() && keyring.size() == 0;
    }

    void compareWith(Set<Token> saved) {
        if (keyring.noteMissing(saved)) {
            chore.ask();
        }
    }

    private Optional<Duration> step() {
        Wish asked = wish;
        if (!asked.equals(served)) {
            served = asked;
            consent = Consent.UNKNOWN;
            nextCheck.restart(Duration.ZERO);
            nextTidying.restart(Duration.ZERO);
            attempts.startAfresh();
        }
        if (asked.aim() == Wish.Aim.KEEP) {
            return Optional.empty();
        }
        if (!parts.mayWrite().getAsBoolean()) {
            return Optional.of(parts.settings().interval());
        }
        Optional<Duration> obtainAgain = asked.aim() == Wish.Aim.USE ? Optional.of(obtain(asked)) : Optional.empty();
        Access access = asked.aim() == Wish.Aim.USE ? accessFor(asked) : answer.access();
        // Told before tidying, which may wait for Consul.
        tell(new Answer(asked, access, tidyingProblem));
        Optional<Duration> tidyAgain = tidy(asked);
        tell(new Answer(asked, access, tidyingProblem));
        if (asked.aim() == Wish.Aim.END && isSpent()) {
            parts.wake().accept(key);
        }
        return Stream.concat(obtainAgain.stream(), tidyAgain.stream()).min(Duration::compareTo);
    }

    /** Starts a login if one is needed. Returns when to look again. */
    private Duration obtain(Wish asked) {
        if (nextCheck.isOver()) {
            check(asked);
        }
        // Asked before the keyring, so that a login that ends in between is not repeated.
        boolean idle = !attempts.isUnderWay();
        Instant now = Instant.now();
        Optional<Login> good = newest(asked).filter(login -> !login.isDueForRenewal(now));
        Optional<Duration> sooner = refusal.isEmpty() && good.isEmpty() && idle
                ? attempts.start(asked.account(), () -> asked.equals(wish))
                : good.flatMap(Login::renewAt).map(time -> Duration.between(now, time));
        return Comparators.min(nextCheck.remaining(), sooner.orElse(nextCheck.remaining()));
    }

    private Access accessFor(Wish asked) {
        if (refusal.isPresent()) {
            return new Access.Withheld(refusal.get());
        }
        Optional<Login> newest = newest(asked);
        if (newest.isEmpty()) {
            return attempts.lastProblem().<Access>map(Access.Withheld::new).orElse(AWAITED);
        }
        return keyring.wasSaved(newest.get())
                ? new Access.Granted(newest.get().token())
                : tidyingProblem.<Access>map(Access.Withheld::new).orElse(AWAITED);
    }

    /** While Kubernetes or Consul does not answer, a workload keeps the token that it has. */
    private void check(Wish asked) {
        try {
            refusal = parts.logins().refusal(key.namespace(), asked.account());
            consent = refusal.isEmpty() ? Consent.GIVEN : Consent.REFUSED;
        } catch (Obstacle obstacle) {
            refusal = consent == Consent.GIVEN ? Optional.empty() : Optional.of(obstacle.problem());
        }
        if (refusal.isPresent()) {
            nextCheck.backOff();
            return;
        }
        nextCheck.restart(parts.settings().interval());
        newest(asked).ifPresent(this::verify);
    }

    private void verify(Login current) {
        try {
            parts.acl().verify(current.token());
            if (!current.isDueForRenewal(Instant.now())) {
                attempts.startAfresh();
            }
        } catch (ConsulFailure failure) {
            LOG.debug("Cannot verify its token: {}", failure.getMessage());
        }
    }

    /** Returns when to tidy again. */
    private Optional<Duration> tidy(Wish asked) {
        if (!nextTidying.isOver()) {
            return Optional.of(nextTidying.remaining());
        }
        Optional<Login> inUse =
                asked.aim() == Wish.Aim.USE && consent != Consent.REFUSED ? newest(asked) : Optional.empty();
        boolean wasSaved = inUse.map(keyring::wasSaved).orElse(true);
        try {
            boolean retiring = keyring.tidy(inUse, asked.aim() == Wish.Aim.END);
            tidyingProblem = Optional.empty();
            nextTidying.restart(Duration.ZERO);
            return retiring || !wasSaved ? Optional.of(RETIREMENT_POLL) : Optional.empty();
        } catch (Obstacle obstacle) {
            tidyingProblem = Optional.of(obstacle.problem());
            if (Backoff.isWorthLogging(nextTidying.backOff())) {
                LOG.warn("{}", obstacle.getMessage());
            }
            return Optional.of(nextTidying.remaining());
        }
    }

    private Optional<Login> newest(Wish asked) {
        return keyring.newest(asked.account(), parts.settings().authMethod().orElseThrow());
    }

    private void tell(Answer next) {
        if (next.equals(answer)) {
            return;
        }
        if (answer.access() instanceof Access.Granted before
                && !before.token().isUsable()
                && next.access().equals(AWAITED)) {
            LOG.warn("Consul does not know its token, so it logs in again");
        }
        answer = next;
        parts.wake().accept(key);
    }
}
