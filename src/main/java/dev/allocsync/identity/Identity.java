package dev.allocsync.identity;

import com.google.common.collect.Comparators;
import dev.allocsync.consul.Access;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.WorkloadKey;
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

/** Keeps one workload's tokens in line with its goal. Other threads only set the goal and read the state. */
final class Identity {
    static final Access AWAITED = new Access.Withheld(new Problem(Reason.PROGRESSING, "identity: logging in"));

    private static final Logger LOG = LoggerFactory.getLogger(Identity.class);
    private static final Duration RETIREMENT_POLL = Duration.ofMillis(500);

    final WorkloadTokens tokens;

    private final WorkloadKey key;
    private final IdentitySettings settings;
    private final Logins logins;
    private final BooleanSupplier mayWrite;
    private final Consumer<WorkloadKey> wake;
    private final SerialTask task;
    private final Pause nextCheck;
    private final LoginAttempts attempts;
    private final Pause nextTidying;
    private volatile TokenGoal goal = TokenGoal.of(TokenGoal.Kind.KEEP);
    private volatile State state = new State(goal, Access.OPERATOR, Optional.empty());

    private volatile boolean claimed;
    private TokenGoal served = goal;
    private Optional<Problem> refusal = Optional.empty();
    private Consent consent = Consent.UNKNOWN;

    private Optional<Problem> tidyingProblem = Optional.empty();

    private enum Consent {
        UNKNOWN,
        GIVEN,
        REFUSED
    }

    /** @param unfinished why a token that should be gone is not */
    private record State(TokenGoal goal, Access access, Optional<Problem> unfinished) {}

    Identity(
            WorkloadKey key,
            IdentitySettings settings,
            WorkloadTokens tokens,
            Logins logins,
            ScheduledExecutorService threads,
            BooleanSupplier mayWrite,
            Consumer<WorkloadKey> wake) {
        this.key = key;
        this.settings = settings;
        this.tokens = tokens;
        this.logins = logins;
        this.mayWrite = mayWrite;
        this.wake = wake;
        task = new SerialTask(threads, key, this::step);
        nextCheck = new Pause(settings.interval());
        attempts = new LoginAttempts(key, logins, tokens, task, settings.interval());
        nextTidying = new Pause(settings.interval());
    }

    void adopt(Login saved) {
        tokens.addSaved(saved);
        saved.token().whenGone(task::ask);
        task.ask();
    }

    /** A login under way has saved its token before {@link #tokens} has it. */
    boolean mayHold(Token token) {
        return attempts.isUnderWay() || tokens.has(token);
    }

    boolean isUnclaimed() {
        return !claimed;
    }

    void beginLeaving() {
        if (goal.kind() != TokenGoal.Kind.END) {
            want(TokenGoal.of(TokenGoal.Kind.KEEP));
        }
    }

    void want(TokenGoal next) {
        claimed = true;
        if (!next.equals(goal)) {
            goal = next;
            task.ask();
        }
    }

    Access access() {
        State latest = state;
        if (goal.kind() == TokenGoal.Kind.USE) {
            return latest.goal().equals(goal) ? latest.access() : AWAITED;
        }
        return goal.kind() != TokenGoal.Kind.RETIRE && latest.access() instanceof Access.Granted
                ? latest.access()
                : Access.OPERATOR;
    }

    Optional<Problem> unfinished() {
        return state.unfinished();
    }

    boolean isSpent() {
        return goal.kind() != TokenGoal.Kind.USE && !attempts.isUnderWay() && tokens.size() == 0;
    }

    void compareWith(Set<Token> saved) {
        if (tokens.noteMissing(saved)) {
            task.ask();
        }
    }

    private Optional<Duration> step() {
        TokenGoal asked = goal;
        if (!asked.equals(served)) {
            served = asked;
            consent = Consent.UNKNOWN;
            nextCheck.restart(Duration.ZERO);
            nextTidying.restart(Duration.ZERO);
            attempts.startAfresh();
        }
        if (asked.kind() == TokenGoal.Kind.KEEP) {
            return Optional.empty();
        }
        if (!mayWrite.getAsBoolean()) {
            return Optional.of(RETIREMENT_POLL);
        }
        Optional<Duration> obtainAgain =
                asked.kind() == TokenGoal.Kind.USE ? Optional.of(obtain(asked)) : Optional.empty();
        Access access = asked.kind() == TokenGoal.Kind.USE ? accessFor(asked) : state.access();
        // Published before tidying, which may wait for Consul.
        publish(new State(asked, access, tidyingProblem));
        Optional<Duration> tidyAgain = tidy(asked);
        publish(new State(asked, access, tidyingProblem));
        if (asked.kind() == TokenGoal.Kind.END && isSpent()) {
            wake.accept(key);
        }
        return Stream.concat(obtainAgain.stream(), tidyAgain.stream()).min(Duration::compareTo);
    }

    /** Starts a login if one is needed. Returns when to look again. */
    private Duration obtain(TokenGoal asked) {
        if (nextCheck.isOver()) {
            check(asked);
        }
        // Asked before the tokens, so that a login that ends in between is not repeated.
        boolean idle = !attempts.isUnderWay();
        Instant now = Instant.now();
        Optional<Login> good = newest(asked).filter(login -> !login.isDueForRenewal(now));
        Optional<Duration> sooner = refusal.isEmpty() && good.isEmpty() && idle
                ? attempts.start(asked.account(), () -> asked.equals(goal))
                : good.flatMap(Login::renewAt).map(time -> Duration.between(now, time));
        return Comparators.min(nextCheck.remaining(), sooner.orElse(nextCheck.remaining()));
    }

    private Access accessFor(TokenGoal asked) {
        if (goesWithout(asked)) {
            return Access.OPERATOR;
        }
        if (refusal.isPresent()) {
            return new Access.Withheld(refusal.get());
        }
        Optional<Login> newest = newest(asked);
        if (newest.isEmpty()) {
            return attempts.lastProblem().<Access>map(Access.Withheld::new).orElse(AWAITED);
        }
        return tokens.wasSaved(newest.get())
                ? new Access.Granted(newest.get().token())
                : tidyingProblem.<Access>map(Access.Withheld::new).orElse(AWAITED);
    }

    /** While Kubernetes or Consul does not answer, a workload keeps the token that it has. */
    private void check(TokenGoal asked) {
        try {
            refusal = logins.refusal(key.namespace(), asked.account());
            consent = refusal.isEmpty() ? Consent.GIVEN : Consent.REFUSED;
        } catch (IdentityFailure failed) {
            refusal = consent == Consent.GIVEN ? Optional.empty() : Optional.of(failed.problem());
        }
        if (refusal.isPresent() && !goesWithout(asked)) {
            nextCheck.backOff();
            return;
        }
        nextCheck.restart(settings.interval());
        newest(asked).ifPresent(this::verify);
    }

    private boolean goesWithout(TokenGoal asked) {
        return asked.isOptional() && consent == Consent.REFUSED;
    }

    private void verify(Login current) {
        try {
            logins.verify(current);
            if (!current.isDueForRenewal(Instant.now())) {
                attempts.startAfresh();
            }
        } catch (ConsulFailure failure) {
            LOG.debug("Cannot verify its token: {}", failure.getMessage());
        }
    }

    /** Returns when to tidy again. */
    private Optional<Duration> tidy(TokenGoal asked) {
        if (!nextTidying.isOver()) {
            return Optional.of(nextTidying.remaining());
        }
        Optional<Login> inUse =
                asked.kind() == TokenGoal.Kind.USE && consent != Consent.REFUSED ? newest(asked) : Optional.empty();
        boolean wasSaved = inUse.map(tokens::wasSaved).orElse(true);
        try {
            boolean retiring = tokens.tidy(inUse, asked.kind() == TokenGoal.Kind.END);
            tidyingProblem = Optional.empty();
            nextTidying.restart(Duration.ZERO);
            return retiring || !wasSaved ? Optional.of(RETIREMENT_POLL) : Optional.empty();
        } catch (IdentityFailure failed) {
            tidyingProblem = Optional.of(failed.problem());
            if (Backoff.isWorthLogging(nextTidying.backOff())) {
                LOG.warn("{}", failed.getMessage());
            }
            return Optional.of(nextTidying.remaining());
        }
    }

    private Optional<Login> newest(TokenGoal asked) {
        return tokens.newest(asked.account(), settings.authMethod().orElseThrow());
    }

    private void publish(State next) {
        if (next.equals(state)) {
            return;
        }
        if (state.access() instanceof Access.Granted before
                && !before.token().isUsable()
                && next.access().equals(AWAITED)) {
            LOG.warn("Consul does not know its token, so it logs in again");
        }
        state = next;
        wake.accept(key);
    }
}
