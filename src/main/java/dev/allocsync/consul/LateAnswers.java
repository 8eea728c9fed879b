package dev.allocsync.consul;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.model.GoDuration;
import dev.allocsync.threads.Daemons;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;

/** Lets a login go on after its caller has given up. Only the answer tells the token, and without it nobody could log that out. */
public final class LateAnswers {
    /** How many request timeouts a login's connection stays open. */
    static final int TIMEOUTS = 12;

    private final Executor threads = Executors.newCachedThreadPool(Daemons.named("login-answer-%d"));
    private final Queue<CompletableFuture<?>> awaited = new ConcurrentLinkedQueue<>();
    private final Servers servers;
    private final Duration timeout;
    private final boolean isForwarded;

    /** @param isForwarded whether logins go to another datacenter, whose silence is not our server's fault */
    LateAnswers(Servers servers, Duration timeout, boolean isForwarded) {
        this.servers = servers;
        this.timeout = timeout;
        this.isForwarded = isForwarded;
    }

    /** Fails after the request timeout, like any request. {@code onLate} then gets the answer, if one still comes. */
    public <T> T send(Token.Request<T> login, Consumer<T> onLate) throws ConsulFailure {
        Servers.Server server = servers.current();
        CompletableFuture<T> answer = CompletableFuture.supplyAsync(
                () -> {
                    try {
                        return login.send();
                    } catch (ConsulFailure failure) {
                        throw new CompletionException(failure);
                    }
                },
                threads);
        try {
            return requireNonNull(Uninterruptibles.getUninterruptibly(answer, timeout));
        } catch (ExecutionException failed) {
            Throwables.throwIfInstanceOf(Throwables.getRootCause(failed), ConsulFailure.class);
            throw new IllegalStateException(failed);
        } catch (TimeoutException late) {
            CompletableFuture<?> taken = answer.thenAcceptAsync(onLate, threads).exceptionally(failure -> null);
            awaited.add(taken);
            var unused = taken.thenRun(() -> awaited.removeIf(CompletableFuture::isDone));
            ConsulFailure failure = new ConsulFailure(
                    ConsulFailure.Kind.UNAVAILABLE,
                    "Consul at " + server + " does not answer: timed out after " + GoDuration.format(timeout));
            if (!isForwarded) {
                servers.leave(server, failure);
            }
            throw failure;
        }
    }

    /** Waits until each late answer has been taken. False if the time ran out. */
    public boolean await(Duration wait) throws InterruptedException {
        try {
            CompletableFuture.allOf(awaited.toArray(CompletableFuture<?>[]::new))
                    .get(wait.toNanos(), TimeUnit.NANOSECONDS);
            return true;
        } catch (ExecutionException | TimeoutException unfinished) {
            return false;
        }
    }
}
