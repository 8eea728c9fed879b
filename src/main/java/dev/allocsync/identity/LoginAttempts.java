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

/** One workload's logins: one at a time, on the login threads, and with backoff. Its task starts them. */
final class LoginAttempts {
    private static final Logger LOG = LoggerFactory.getLogger(LoginAttempts.class);

    private final WorkloadKey key;
    private final Logins logins;
    private final WorkloadTokens tokens;
    private final SerialTask task;
    private final Pause pause;
    private volatile boolean underWay;
    private volatile Optional<Problem> lastProblem = Optional.empty();

    LoginAttempts(WorkloadKey key, Logins logins, WorkloadTokens tokens, SerialTask task, Duration longestPause) {
        this.key = key;
        this.logins = logins;
        this.tokens = tokens;
        this.task = task;
        pause = new Pause(longestPause);
    }

    /** A login adds its token before this turns false. */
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
        if (logins.threads.isShutdown()) {
            return Optional.empty();
        }
        if (!pause.isOver()) {
            return Optional.of(pause.remaining());
        }
        int attempt = pause.backOff();
        underWay = true;
        logins.threads.execute(() -> WorkloadLog.of(key, () -> {
            if (stillWanted.getAsBoolean() && !logins.threads.isShutdown()) {
                lastProblem = logIn(account).filter(problem -> stillWanted.getAsBoolean());
                lastProblem
                        .filter(problem -> Backoff.isWorthLogging(attempt))
                        .ifPresent(problem -> LOG.warn("{}", problem.message()));
            }
            underWay = false;
            task.ask();
        }));
        return Optional.empty();
    }

    private Optional<Problem> logIn(String account) {
        try {
            take(logins.logIn(
                    key,
                    account,
                    late -> WorkloadLog.of(key, () -> {
                        take(late);
                        task.ask();
                    })));
            return Optional.empty();
        } catch (IdentityFailure failed) {
            return Optional.of(failed.problem());
        } catch (RuntimeException fault) {
            // Its message could quote an answer that holds a token.
            return Optional.of(new Problem(
                    Reason.KUBERNETES_REFUSED,
                    "identity: the login failed with " + fault.getClass().getName()));
        }
    }

    /** After a timeout several logins may be answered. The first is used, and tidying logs the others out. */
    private synchronized void take(Login login) {
        tokens.addNew(tokens.hasGoodOneLike(login) ? login.asSpare() : login);
        login.token().whenGone(task::ask);
        LOG.info("Logged in as {}", Text.quote(login.account()));
    }
}
