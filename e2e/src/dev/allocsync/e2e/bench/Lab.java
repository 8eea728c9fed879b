package dev.allocsync.e2e.bench;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Preconditions;
import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.e2e.ConsulK8s;
import dev.allocsync.e2e.Nomad;
import dev.allocsync.e2e.rig.Chart;
import dev.allocsync.e2e.rig.Child;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.Http;
import dev.allocsync.e2e.rig.Io;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Setup;
import dev.allocsync.e2e.rig.Stage;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** What one job works with. Whatever it starts ends with the job. */
final class Lab {
    static final Duration LONG = Duration.ofMinutes(5);

    /** The operator's default. */
    static final Duration SYNC_INTERVAL = Duration.ofSeconds(30);

    /** Divides every size, for trying the benchmark itself. */
    static final int SHRINK = Integer.parseInt(System.getenv().getOrDefault("BENCH_SHRINK", "1"));

    private static final Pattern PASSING_SINCE =
            Pattern.compile("(?s)\"Status\":\\s*\"passing\".*?\"ModifyIndex\":\\s*(\\d+)");

    final Rig rig;
    final Consul consul;
    final Api api = new Api(Cluster.shared());

    /** What the checks probe. */
    final int port;

    Lab(Rig rig) {
        this.rig = rig;
        this.consul = rig.consul(new Consul.Options().config("{\"log_level\": \"warn\"}"));
        this.port = rig.tcp().port();
    }

    static int size(int full) {
        return Math.max(1, full / SHRINK);
    }

    String consulVersion() {
        return consul.get("/v1/agent/self").at("/Config/Version").asText();
    }

    /** The operator as the chart runs it, with default settings and no proxy before Consul. */
    Stage operator(Mode mode) throws IOException {
        return setup(mode, List.of()).start();
    }

    Setup setup(Mode mode, List<String> moreFlags) throws IOException {
        return setup(mode, moreFlags, consul);
    }

    Setup setup(Mode mode, List<String> moreFlags, Consul server) throws IOException {
        List<String> flags = new ArrayList<>(Chart.jvmFlags());
        flags.addAll(moreFlags);
        flags.addAll(
                Splitter.on(' ').omitEmptyStrings().splitToList(Strings.nullToEmpty(System.getenv("BENCH_JVM_FLAGS"))));
        return rig.stage(mode)
                .consul(server)
                .jvmFlags(flags)
                .set("CONSUL_HTTP_ADDR", server.url())
                .set("ALLOCSYNC_SYNC_INTERVAL", SYNC_INTERVAL.toSeconds() + "s");
    }

    /**
     * Another Consul, with gRPC for the syncer. It writes no coordinates of its own, and does not limit the connections of
     * an address, since all clients here have the same one.
     */
    Consul consulForRivals() {
        return rig.consul(new Consul.Options().config("""
                {"log_level": "warn", "ports": {"grpc": %d}, "disable_coordinates": true,
                 "limits": {"http_max_conns_per_client": 10000}}""".formatted(Ports.free())));
    }

    /** consul-k8s's sync of one namespace to Consul. Its sync the other way, which would only add to its work, is off. */
    ConsulK8s syncer(Contender who, Namespace namespace, Consul server, String tunedInterval, String prefix) {
        List<String> flags = new ArrayList<>(List.of(
                "-to-k8s=false",
                "-allow-k8s-namespace=" + namespace.name(),
                "-consul-service-prefix=" + prefix,
                "-consul-node-name=" + prefix + "k8s-sync"));
        if (who == Contender.TUNED_SYNCER) {
            flags.addAll(List.of("-consul-write-interval=" + tunedInterval, "-log-level=warn"));
        }
        return rig.own(new ConsulK8s(namespace.cluster(), server, flags));
    }

    Nomad nomad() {
        Nomad nomad = rig.own(new Nomad(consul));
        nomad.awaitReady();
        return nomad;
    }

    /** Deletes the workloads, and waits until their instances are gone. */
    void clear(Namespace namespace) {
        eventually(LONG, () -> {
            assertThat(Json.parse(api.send("DELETE", Api.workloads(namespace), ""))
                            .path("items")
                            .size())
                    .as("workloads left")
                    .isZero();
        });
    }

    /** A blocked consumer: it waits for the service's next change after it was made. */
    Consumer consumer(String service) {
        return new Consumer(service, indexOf(Http.get(consul.url() + "/v1/health/service/" + service)));
    }

    /** As below, for an operator that then has {@code total} instances. Its count spares Consul early listings. */
    Duration timeToRegister(Stage stage, int count, int total, Runnable action) {
        return timeToRegister(count, () -> {
            action.run();
            awaitInstances(stage, total);
        });
    }

    /**
     * Times the action until the catalog has {@code count} passing checks under the name {@code bulk}, in whatever order they
     * come. A listing is slow, so it only tells afterwards at which index the last one passed.
     */
    Duration timeToRegister(int count, Runnable action) {
        try (IndexClock clock = new IndexClock(consul)) {
            long start = System.nanoTime();
            action.run();
            while (true) {
                LongSummaryStatistics passing = PASSING_SINCE
                        .matcher(
                                consul.send("GET", "/v1/health/checks/bulk", "").body())
                        .results()
                        .mapToLong(index -> Long.parseLong(index.group(1)))
                        .summaryStatistics();
                Preconditions.checkState(passing.getCount() <= count, "an earlier round left instances");
                if (passing.getCount() == count) {
                    return Duration.ofNanos(clock.timeOf(passing.getMax()) - start);
                }
                Preconditions.checkState(System.nanoTime() - start < LONG.toNanos(), "the instances did not all come");
                Uninterruptibles.sleepUninterruptibly(Duration.ofSeconds(1));
            }
        }
    }

    /** Registers a workload, untimed. */
    void register(Stage stage, String spec) {
        api.create(stage.namespace(), "bulk", spec);
        stage.namespace().workload("bulk").awaitReady();
    }

    static void awaitInstances(Stage stage, int count, String... labels) {
        eventually(
                LONG,
                () -> assertThat(stage.operator().metric("allocsync_instances", labels))
                        .isEqualTo(count));
    }

    void awaitEmpty() {
        eventually(
                LONG,
                () -> assertThat(consul.get("/v1/catalog/services")
                                .propertyStream()
                                .map(Map.Entry::getKey))
                        .doesNotContain("bulk"));
    }

    static String residentMemory(Stage stage) {
        return residentMemory(stage.operator().process());
    }

    static String residentMemory(Child process) {
        List<String> status =
                Io.get(() -> Files.readAllLines(Path.of("/proc", Long.toString(process.pid()), "status")));
        Function<String, Long> mebibytes = key -> status.stream()
                        .filter(line -> line.startsWith(key))
                        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                        .sum()
                / 1024;
        return "%d MiB (peak %d MiB)".formatted(mebibytes.apply("VmRSS"), mebibytes.apply("VmHWM"));
    }

    static long requests(Stage stage, String operation) {
        try {
            return (long) stage.operator()
                    .metric("allocsync_consul_requests_seconds_count", "operation=\"" + operation + "\"");
        } catch (NoSuchElementException noneYet) {
            return 0;
        }
    }

    private static String indexOf(HttpResponse<String> answer) {
        return answer.headers().firstValue("X-Consul-Index").orElseThrow();
    }

    final class Consumer {
        private final String service;
        private String index;

        private Consumer(String service, String index) {
            this.service = service;
            this.index = index;
        }

        /** Gives the {@link System#nanoTime} at which an answer held the text. */
        CompletableFuture<Long> sees(String text) {
            CompletableFuture<Long> seen = CompletableFuture.supplyAsync(
                            () -> {
                                while (true) {
                                    HttpResponse<String> answer = Http.get(consul.url() + "/v1/health/service/"
                                            + service + "?wait=30s&index=" + index);
                                    index = indexOf(answer);
                                    if (answer.body().contains(text)) {
                                        return System.nanoTime();
                                    }
                                }
                            },
                            Api.THREADS)
                    .orTimeout(LONG.toSeconds(), TimeUnit.SECONDS);
            // The query must be parked before the clock starts, and the last round's after-effects over.
            Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(30));
            return seen;
        }

        /** Each call turns the service's one instance, which starts as passing, and times that. */
        Supplier<Duration> flips(java.util.function.Consumer<Boolean> setReady) {
            AtomicInteger flips = new AtomicInteger();
            return () -> {
                boolean ready = flips.getAndIncrement() % 2 == 1;
                return time(ready ? "\"passing\"" : "\"critical\"", () -> setReady.accept(ready));
            };
        }

        Duration time(String text, Runnable action) {
            CompletableFuture<Long> seen = sees(text);
            long start = System.nanoTime();
            action.run();
            return Duration.ofNanos(seen.join() - start);
        }
    }
}
