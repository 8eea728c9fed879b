package dev.allocsync.identity;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Comparators;
import dev.allocsync.consul.Acl;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.threads.Backoff;
import dev.allocsync.threads.Daemons;
import dev.allocsync.threads.Pause;
import dev.allocsync.threads.SerialTask;
import dev.allocsync.threads.Uptime;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gets the operator its own token from an auth method, and keeps that good. Each token is saved in a Secret, so that a
 * successor goes on with it, and none leaks. One that has been replaced is logged out once no instance depends on it.
 * All its state belongs to its one thread.
 */
public final class OperatorLogin {
    /** No workload has it. */
    static final WorkloadKey KEY = new WorkloadKey("", "allocsync operator");

    private static final Logger LOG = LoggerFactory.getLogger(OperatorLogin.class);
    private static final Duration RETIREMENT_POLL = Duration.ofSeconds(1);

    private final Method method;
    private final ConsulClient consul;
    private final Acl acl;
    private final TokenSecrets secrets;
    private final Predicate<Token> isUnused;
    private final BooleanSupplier mayWrite;
    private final Duration interval;
    private final ScheduledExecutorService thread = Daemons.pool("operator-login", 1);
    private final SerialTask task = new SerialTask(thread, this::step);
    private final CompletableFuture<Void> firstTry = new CompletableFuture<>();
    private final Pause retry;

    /** When each may be logged out at the earliest, in {@link Uptime}. A blocking query may carry it until then. */
    private final Map<Login, Long> replaced = new LinkedHashMap<>();

    /** The answers to logins that had timed out. Any thread adds to it. */
    private final Queue<Login> late = new ConcurrentLinkedQueue<>();

    private @Nullable Login current;
    private volatile boolean hasStarted;
    private boolean hasListed;
    private boolean isStopping;

    /** @param bearerFile is read for each login, since the kubelet replaces it */
    public record Method(String name, Path bearerFile, String clusterId) {
        /** Waits for a late answer too. */
        public Login logIn(ConsulClient consul) throws ConsulFailure {
            Login login = request(consul);
            new Acl(consul).awaitOwnSpread(login.token());
            return login;
        }

        private Login request(ConsulClient consul) throws ConsulFailure {
            try {
                Token bearer = Token.parse("ALLOCSYNC_LOGIN_TOKEN_FILE", Files.readString(bearerFile));
                Acl acl = new Acl(consul);
                Acl.Issued issued = acl.login("ALLOCSYNC_LOGIN_METHOD", name, bearer, Map.of(Marks.CLUSTER, clusterId));
                return Login.of(KEY, "", acl.qualified(name), issued);
            } catch (IOException | IllegalArgumentException unreadable) {
                throw new ConsulFailure(
                        ConsulFailure.Kind.DENIED, "ALLOCSYNC_LOGIN_TOKEN_FILE cannot be read as a token");
            }
        }
    }

    /** @param isUnused whether it is certain that no instance on an agent was registered with the token */
    public OperatorLogin(
            Method method,
            ConsulClient consul,
            TokenSecrets secrets,
            Predicate<Token> isUnused,
            BooleanSupplier mayWrite,
            Duration interval) {
        this.method = method;
        this.consul = consul;
        this.secrets = secrets;
        this.isUnused = isUnused;
        this.mayWrite = mayWrite;
        this.interval = interval;
        acl = new Acl(consul);
        retry = new Pause(interval);
    }

    /** Call it on becoming the leader. It completes once there is a token, or a reason why there is none. */
    public CompletableFuture<Void> start() {
        hasStarted = true;
        task.ask();
        return firstTry;
    }

    /** Logs out what no instance depends on. The next leader takes the rest over. */
    public void stop(Duration wait) throws InterruptedException {
        if (!hasStarted) {
            return;
        }
        try {
            thread.submit(this::logOutUnused).get(wait.toNanos(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException | TimeoutException unfinished) {
            LOG.warn("The operator's token is not logged out; the next leader takes it over");
        }
    }

    private Optional<Duration> step() {
        if (isStopping) {
            return Optional.empty();
        }
        try {
            if (retry.isOver() || !late.isEmpty()) {
                keepGood();
                retry.restart(Duration.ZERO);
            }
        } catch (ConsulFailure failure) {
            failed(failure);
        } catch (KubernetesClientException failure) {
            Problem problem = secrets.failure("keep", failure).problem();
            failed(new ConsulFailure(
                    problem.reason() == Reason.PERMISSION_DENIED
                            ? ConsulFailure.Kind.DENIED
                            : ConsulFailure.Kind.UNREACHABLE,
                    problem.message()));
        } finally {
            firstTry.complete(null);
        }
        if (!retry.isOver()) {
            return Optional.of(retry.remaining());
        }
        Duration next = replaced.isEmpty() ? interval : Comparators.min(interval, RETIREMENT_POLL);
        return Optional.of(Optional.ofNullable(current)
                .flatMap(Login::renewAt)
                .map(time -> Comparators.min(next, Duration.between(Instant.now(), time)))
                .orElse(next));
    }

    private void keepGood() throws ConsulFailure {
        if (!hasListed) {
            adopt(secrets.listOperators());
        }
        if (current != null && !isKnown(current)) {
            LOG.warn("Consul does not know the operator's token, so it logs in again");
            replaced.put(current, 0L);
            current = null;
        }
        for (Login answer = late.poll(); answer != null; answer = late.poll()) {
            take(answer);
        }
        if (needsLogin()) {
            take(consul.lateAnswers().send(() -> method.request(consul), answer -> {
                late.add(answer);
                task.ask();
            }));
        }
        // Only a sync loop that has started can tell what is unused.
        firstTry.complete(null);
        if (mayWrite.getAsBoolean()) {
            tidy(requireNonNull(current));
        }
    }

    private boolean needsLogin() {
        return current == null || current.isDueForRenewal(Instant.now());
    }

    private void take(Login next) {
        if (!needsLogin()) {
            Login spare = next.asSpare();
            replaced.put(spare, 0L);
            secrets.save(spare);
            return;
        }
        acl.awaitOwnSpread(next.token());
        Optional.ofNullable(current).ifPresent(old -> replaced.put(old, Uptime.in(ConsulClient.LONGEST_WATCH)));
        use(next);
        LOG.info("Logged in to the auth method {}", Text.quote(method.name()));
        secrets.save(next);
    }

    private void adopt(List<Login> saved) {
        saved.forEach(login -> replaced.put(login, 0L));
        saved.stream()
                .filter(login -> login.method().equals(acl.qualified(method.name())))
                .max(comparing(Login::issuedAt))
                .ifPresent(newest -> {
                    replaced.remove(newest);
                    use(newest);
                });
        hasListed = true;
    }

    private void use(Login login) {
        current = login;
        consul.useAsOperatorToken(login.token().asOperators(task::ask));
    }

    /** Only Consul's leader is believed. */
    private boolean isKnown(Login login) throws ConsulFailure {
        try {
            acl.verify(login.token());
        } catch (ConsulFailure failure) {
            if (!login.token().isGone()) {
                throw failure;
            }
        }
        return !login.token().isGone();
    }

    /** A Secret may have been deleted, or have been saved by a former leader that was paused. */
    private void tidy(Login inUse) throws ConsulFailure {
        List<Login> saved = secrets.listOperators();
        if (saved.stream().noneMatch(login -> login.token().equals(inUse.token()))) {
            secrets.save(inUse);
        }
        saved.stream()
                .filter(login -> Stream.concat(Stream.of(inUse), replaced.keySet().stream())
                        .noneMatch(known -> known.token().equals(login.token())))
                .toList()
                .forEach(stray -> replaced.put(stray, 0L));
        for (Login old : List.copyOf(replaced.keySet())) {
            if (old.token().isGone()
                    || (Uptime.now() >= requireNonNull(replaced.get(old)) && isUnused.test(old.token()))) {
                logOut(old);
            }
        }
    }

    private void logOutUnused() {
        isStopping = true;
        Optional.ofNullable(current).ifPresent(login -> replaced.put(login, 0L));
        List<Login> unused = Stream.concat(
                        late.stream(), replaced.keySet().stream().filter(login -> isUnused.test(login.token())))
                .toList();
        consul.useAsOperatorToken(
                Token.missing(new ConsulFailure(ConsulFailure.Kind.UNREACHABLE, "the operator is stopping")));
        try {
            for (Login login : unused) {
                logOut(login);
            }
        } catch (ConsulFailure | KubernetesClientException failure) {
            LOG.warn(
                    "Cannot log the operator's token out, so the next leader takes it over: {}", Text.causeOf(failure));
        }
    }

    private void logOut(Login login) throws ConsulFailure {
        acl.logout(login.token());
        secrets.delete(login);
        replaced.remove(login);
    }

    private void failed(ConsulFailure failure) {
        if (Backoff.isWorthLogging(retry.backOff())) {
            LOG.warn("Cannot keep the operator logged in: {}", failure.getMessage());
        }
        if (current == null) {
            consul.useAsOperatorToken(Token.missing(new ConsulFailure(
                    failure.isOutage() ? ConsulFailure.Kind.UNREACHABLE : ConsulFailure.Kind.REFUSED,
                    "the operator cannot log in: " + failure.getMessage())));
        }
    }
}
