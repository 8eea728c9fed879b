package dev.allocsync.e2e.bench;

import com.google.common.base.Preconditions;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.Json;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;

/** A consumer that follows a service's passing instances with blocking queries, until that Consul ends. */
final class Watcher {
    private record Answer(long nanos, long index, List<String> addresses) {}

    private final Consul consul;
    private final String service;
    private final Deque<Answer> answers = new ConcurrentLinkedDeque<>();
    private final CompletableFuture<Void> following;

    Watcher(Consul consul, String service) {
        this.consul = consul;
        this.service = service;
        answers.add(ask(0));
        following = CompletableFuture.runAsync(this::follow, Api.THREADS);
    }

    List<String> addresses() {
        requireFollowing();
        return answers.getLast().addresses();
    }

    /** How often a query has returned with a new index. */
    int wakeUps() {
        requireFollowing();
        return answers.size() - 1;
    }

    /** From this {@link System#nanoTime} until the first answer that had the address, or that lacked it. */
    Optional<Duration> timeUntil(String address, boolean passing, long since) {
        requireFollowing();
        return answers.stream()
                .filter(answer -> answer.nanos() > since && answer.addresses().contains(address) == passing)
                .findFirst()
                .map(answer -> Duration.ofNanos(answer.nanos() - since));
    }

    /** A consumer that has failed must not pass for one that saw no change. */
    private void requireFollowing() {
        following.getNow(null);
    }

    private void follow() {
        while (true) {
            long index = answers.getLast().index();
            Answer next = ask(index);
            if (next.index() != index) {
                answers.add(next);
            }
        }
    }

    private Answer ask(long index) {
        HttpResponse<String> answer =
                consul.send("GET", "/v1/health/service/%s?passing&wait=60s&index=%d".formatted(service, index), "");
        long nanos = System.nanoTime();
        Preconditions.checkState(answer.statusCode() == 200, "%s: %s", service, answer.body());
        return new Answer(
                nanos,
                answer.headers().firstValueAsLong("X-Consul-Index").orElseThrow(),
                Json.parse(answer.body())
                        .valueStream()
                        .map(entry -> entry.at("/Service/Address").asText())
                        .toList());
    }
}
