package dev.allocsync.e2e.bench;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Preconditions;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.e2e.rig.Http;
import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * A Deployment that the real controllers roll, while a consumer of each contender sends requests. This class plays the
 * kubelet. EndpointSlices refuse loopback, so a Pod is listed at 198.51.100.N, and listens and is called at 127.3.0.N.
 */
final class Rollout {
    private enum Outcome {
        ANSWERED,
        POD_NOT_STARTED,
        POD_STOPPED,
        NO_INSTANCE
    }

    private static final int REPLICAS = 4;
    private static final Duration START_UP = Duration.ofSeconds(2);
    private static final Duration PRE_STOP = Duration.ofSeconds(10);
    private static final Duration BETWEEN_REQUESTS = Duration.ofMillis(50);

    /** The rollout takes about 15 s, and the syncer up to 37.5 s more to remove the last Pod. */
    private static final Duration LIMIT = Duration.ofSeconds(55);

    private static final AtomicInteger hosts = new AtomicInteger();

    private final Rig rig;
    private final BarePods pods;
    private final String app;
    private final Map<Contender, Watcher> consumers;
    private final int port = Ports.free();
    private final Map<String, Container> containers = new HashMap<>();
    private final Multiset<Map.Entry<Contender, Outcome>> outcomes = HashMultiset.create();
    private int requests;

    Rollout(Rig rig, BarePods pods, String app, Map<Contender, Watcher> consumers) {
        this.rig = rig;
        this.pods = pods;
        this.app = app;
        this.consumers = consumers;
        pods.expose(app);
        pods.api().send("POST", deployments(), """
                {"metadata": {"name": "%1$s"}, "spec": {"replicas": %2$d, "selector": {"matchLabels": {"app": "%1$s"}},
                  "template": {"metadata": {"labels": {"app": "%1$s"}}, "spec": %3$s}}}""".formatted(app, REPLICAS, BarePods.spec(port)));
    }

    /** Starts and stops the containers that are due. */
    void playKubelet() {
        for (JsonNode pod : Json.parse(pods.api().send("GET", pods.path() + "?labelSelector=app%3D" + app, ""))
                .path("items")) {
            containers
                    .computeIfAbsent(pod.at("/metadata/name").asText(), Container::new)
                    .advance(pod.path("metadata").has("deletionTimestamp"));
        }
    }

    /** Whether all replicas serve, and each consumer knows them and no others. */
    boolean isSettled() {
        Set<String> serving = Set.copyOf(containers.values().stream()
                .filter(Container::isServing)
                .map(Container::listedAddress)
                .toList());
        return serving.size() == REPLICAS
                && consumers.values().stream()
                        .allMatch(consumer -> Set.copyOf(consumer.addresses()).equals(serving));
    }

    void roll() {
        List<Container> old = List.copyOf(containers.values());
        pods.api().send("PATCH", deployments() + "/" + app, """
                {"spec": {"template": {"metadata": {"annotations": {"release": "2"}}}}}""");
        Instant limit = Instant.now().plus(LIMIT);
        Instant next = Instant.now();
        while (Instant.now().isBefore(limit) && (old.stream().anyMatch(Container::isServing) || !isSettled())) {
            consumers.forEach((who, consumer) -> outcomes.add(Maps.immutableEntry(who, request(consumer))));
            if (requests++ % 4 == 0) {
                playKubelet();
            }
            next = next.plus(BETWEEN_REQUESTS);
            Uninterruptibles.sleepUninterruptibly(Duration.between(Instant.now(), next));
        }
        Preconditions.checkState(old.stream().noneMatch(Container::isServing), "%s did not roll", app);
    }

    static String failures(Collection<Rollout> rollouts, Contender who) {
        Map<Outcome, Integer> counts = Maps.toMap(
                List.of(Outcome.values()),
                outcome -> rollouts.stream()
                        .mapToInt(rollout -> rollout.outcomes.count(Maps.immutableEntry(who, outcome)))
                        .sum());
        int sent = rollouts.stream().mapToInt(rollout -> rollout.requests).sum();
        int failed = sent - counts.get(Outcome.ANSWERED);
        return String.format(Locale.ROOT, "%,d of %,d", failed, sent)
                + (failed == 0
                        ? ""
                        : " (%d to a stopped Pod, %d to one not yet started, %d with no instance)"
                                .formatted(
                                        counts.get(Outcome.POD_STOPPED),
                                        counts.get(Outcome.POD_NOT_STARTED),
                                        counts.get(Outcome.NO_INSTANCE)));
    }

    /** The consumer takes the instances in turn, and does not retry. */
    private Outcome request(Watcher consumer) {
        List<String> listed = consumer.addresses();
        if (listed.isEmpty()) {
            return Outcome.NO_INSTANCE;
        }
        String address = listed.get(requests % listed.size());
        return containers.values().stream()
                .filter(container -> container.listedAddress().equals(address))
                .findFirst()
                .orElseThrow()
                .call();
    }

    private String deployments() {
        return "/apis/apps/v1/namespaces/" + pods.namespace().name() + "/deployments";
    }

    private final class Container {
        private final String pod;
        private final int host = hosts.incrementAndGet();
        private final Instant startsAt = Instant.now().plus(START_UP);
        private @Nullable Instant stopsAt;
        private @Nullable HttpTarget server;
        private boolean stopped;

        Container(String pod) {
            this.pod = pod;
            pods.run(pod, listedAddress(), false);
        }

        String listedAddress() {
            return "198.51.100." + host;
        }

        boolean isServing() {
            return server != null && !stopped;
        }

        void advance(boolean terminating) {
            if (terminating && stopsAt == null) {
                stopsAt = Instant.now().plus(PRE_STOP);
            }
            if (server == null && Instant.now().isAfter(startsAt)) {
                server = rig.http(loopbackAddress(), port);
                pods.run(pod, listedAddress(), true);
            } else if (isServing() && stopsAt != null && Instant.now().isAfter(stopsAt)) {
                server.stop();
                stopped = true;
                pods.remove(pod);
            }
        }

        Outcome call() {
            try {
                Http.get("http://" + loopbackAddress() + ":" + port + "/");
                return Outcome.ANSWERED;
            } catch (UncheckedIOException refused) {
                if (isServing()) {
                    throw refused;
                }
                return stopped ? Outcome.POD_STOPPED : Outcome.POD_NOT_STARTED;
            }
        }

        private String loopbackAddress() {
            return "127.3.0." + host;
        }
    }
}
