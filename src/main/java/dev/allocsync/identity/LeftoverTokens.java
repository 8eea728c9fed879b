package dev.allocsync.identity;

import dev.allocsync.consul.Acl;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.model.Text;
import dev.allocsync.threads.Backoff;
import dev.allocsync.threads.Daemons;
import dev.allocsync.threads.Pause;
import dev.allocsync.threads.SerialTask;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs out the saved tokens of an auth method that the settings no longer name. Its state belongs to its one thread. */
public final class LeftoverTokens {
    private static final Logger LOG = LoggerFactory.getLogger(LeftoverTokens.class);

    private final TokenSecrets secrets;
    private final Acl acl;
    private final Predicate<Login> isLeftover;
    private final Predicate<Login> mayEnd;
    private final Pause pause;
    private @Nullable List<Login> waiting;

    /** @param mayEnd whether this process may write, and it is certain that no instance depends on the token */
    public LeftoverTokens(
            TokenSecrets secrets,
            ConsulClient consul,
            boolean operatorLogsIn,
            boolean workloadsLogIn,
            Predicate<Login> mayEnd,
            Duration interval) {
        this.secrets = secrets;
        this.mayEnd = mayEnd;
        acl = new Acl(consul);
        isLeftover = login -> login.workload().equals(OperatorLogin.KEY) ? !operatorLogsIn : !workloadsLogIn;
        pause = new Pause(interval);
    }

    /** Call it on becoming the leader, once the sync loop runs. */
    public void start() {
        new SerialTask(Daemons.pool("leftover-tokens", 1), this::step).ask();
    }

    private Optional<Duration> step() {
        int attempt = pause.backOff();
        try {
            if (waiting == null) {
                waiting = new ArrayList<>(
                        secrets.all().stream().filter(isLeftover).toList());
            }
            for (Login login : waiting.stream().filter(mayEnd).toList()) {
                acl.logout(login.token());
                secrets.delete(login);
                waiting.remove(login);
                LOG.info(
                        "Logged out a token of the auth method {}, which is no longer set", Text.quote(login.method()));
            }
            return waiting.isEmpty() ? Optional.empty() : Optional.of(pause.remaining());
        } catch (ConsulFailure | KubernetesClientException failure) {
            if (waiting == null && failure instanceof KubernetesClientException refusal && refusal.getCode() == 403) {
                // An install that has never logged in has no right to Secrets.
                return Optional.empty();
            }
            if (Backoff.isWorthLogging(attempt)) {
                LOG.warn(
                        "Cannot log out the tokens of an auth method that is no longer set: {}", Text.causeOf(failure));
            }
            return Optional.of(pause.remaining());
        }
    }
}
