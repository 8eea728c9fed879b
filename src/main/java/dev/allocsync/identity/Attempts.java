package dev.allocsync.identity;

import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.threads.Backoff;
import dev.allocsync.threads.Pause;
import dev.allocsync.threads.SerialTask;
import dev.allocsync.threads.WorkloadLog;
import java.time.Duration;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One workload's logins: one at a time, on the login threads, and with backoff. Its chore starts them. */
final class Attempts {
    private static final Logger LOG = LoggerFactory.getLogger(Attempts.class);

    private final WorkloadKey key;
    private final Identity.Parts parts;
    private final Keyring keyring;
    private final SerialTask chore;
    private final Pause pause;
    private volatile boolean underWay;
    private volatile Optional<Problem> lastProblem = Optional.empty();

    Attempts(WorkloadKey key, Identity.Parts parts, Keyring keyring, SerialTask chore) {
        this.key = key;
        this.parts = parts;
        this.keyring = keyring;
        this.chore = chore;
        pause = new Pause(parts.settings().interval());
    }

    /** A login adds its token to the keyring before this turns false. */
    boolean isUnderWay() {
        return underWay;
    }

    Optional<Problem> lastProblem() {
        return lastProblem;
    }

    /** Even a success counts as a failure until this is called, so tokens that die at once cause no storm. */
    void startAfresh() {
        pause.restart(Duration.ZERO);
        lastProblem = Optional.empty();
    }

    /**
     * Starts a login, or returns how long that must wait.
     *
     * @param stillWanted asked when its turn comes
     */
    Optional<Duration> start(String account, BooleanSupplier stillWanted) {
        if (parts.loginThreads().isShutdown()) {
            return Optional.empty();
        }
        if (!pause.isOver()) {
            return Optional.of(pause.remaining());
        }
        int attempt = pause.backOff();
        underWay = true;
        parts.loginThreads()
                .execute(() -> WorkloadLog.of(key, () -> {
                    if (stillWanted.getAsBoolean() && !parts.loginThreads().isShutdown()) {
                        lastProblem = logIn(account).filter(problem -> stillWanted.getAsBoolean());
                        lastProblem
                                .filter(problem -> Backoff.isWorthLogging(attempt))
                                .ifPresent(problem -> LOG.warn("{}", problem.message()));
                    }
                    underWay = false;
                    chore.ask();
                }));
        return Optional.empty();
    }

    private Optional<Problem> logIn(String account) {
        try {
            Login fresh = parts.logins().logIn(key, account);
            keyring.addNew(fresh);
            fresh.token().whenGone(chore::ask);
            LOG.info("Logged in as {}", Text.quote(account));
            return Optional.empty();
        } catch (Obstacle obstacle) {
            return Optional.of(obstacle.problem());
        } catch (RuntimeException fault) {
            // Its message could quote an answer that holds a token.
            return Optional.of(new Problem(
                    Reason.KUBERNETES_REFUSED,
                    "identity: the login failed with " + fault.getClass().getName()));
        }
    }
}
