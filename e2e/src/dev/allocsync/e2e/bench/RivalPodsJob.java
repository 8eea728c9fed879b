package dev.allocsync.e2e.bench;

import static dev.allocsync.e2e.bench.Contender.ALLOCSYNC;
import static dev.allocsync.e2e.bench.Contender.ESM;
import static dev.allocsync.e2e.bench.Contender.SYNCER;
import static dev.allocsync.e2e.bench.Contender.TUNED_ESM;
import static dev.allocsync.e2e.bench.Contender.TUNED_SYNCER;
import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.TcpTarget;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Pods come, go and roll, while all contenders follow them side by side on one Consul. The Pods of the Service {@code web}
 * are in 192.0.2.0/24, and nothing connects to them. Those that are probed are on loopback, and in no Service.
 */
final class RivalPodsJob {
    private static final int SAMPLES = Math.max(3, Lab.size(15));
    private static final int ROLLOUTS = 3;

    /** The syncer's default write interval, and consul-esm's default for a check. Changes are spread over one. */
    private static final Duration PERIOD = Duration.ofSeconds(30);

    /** The rivals' longest wait is a period, and before it 7.5 s for the syncer or 10 s for consul-esm. */
    private static final Duration LIMIT = Duration.ofSeconds(45);

    private static final String ESM_NODE = "external";

    private final Lab lab;
    private final Consul consul;
    private final BarePods pods;
    private final int port = Ports.free();
    private final List<Contender> ofServices = runnable(ALLOCSYNC, SYNCER, TUNED_SYNCER);
    private final List<Contender> esms = runnable(ESM, TUNED_ESM);
    private final List<TcpTarget> doomed = new ArrayList<>();

    private RivalPodsJob(Lab lab, Consul consul, BarePods pods) {
        this.lab = lab;
        this.consul = consul;
        this.pods = pods;
    }

    static void run(Lab lab, Results results) throws IOException {
        Cluster cluster = lab.rig.cluster();
        new RivalPodsJob(lab, lab.consulForRivals(), new BarePods(new Api(cluster), cluster.newNamespace()))
                .measure(results.comparison);
    }

    private void measure(Comparison comparison) throws IOException {
        start();
        Map<Contender, Watcher> web = watch(ofServices, "web");
        Map<Contender, Watcher> probed = watch(List.of(ALLOCSYNC), "probed");
        Map<Contender, Watcher> probedOften = watch(List.of(ALLOCSYNC), "probed-often");
        Map<Contender, Watcher> probedByEsm = watch(esms, "probed");
        List<Rollout> rollouts = IntStream.range(0, ROLLOUTS)
                .mapToObj(i -> new Rollout(lab.rig, pods, "shop-" + i, watch(ofServices, "shop-" + i)))
                .toList();
        warmUpUntil(() -> {
            rollouts.forEach(Rollout::playKubelet);
            web.forEach((who, seen) ->
                    assertThat(seen.addresses()).as("web by %s", who).hasSizeGreaterThanOrEqualTo(2 * SAMPLES));
            assertThat(rollouts).allMatch(Rollout::isSettled, "settled");
            Stream.of(probed, probedOften, probedByEsm)
                    .forEach(watchers -> watchers.forEach((who, seen) ->
                            assertThat(seen.addresses()).as("probed by %s", who).hasSize(SAMPLES)));
        });

        Changes added = new Changes(true);
        Changes deleted = new Changes(false);
        Changes unready = new Changes(false);
        Changes addedWithCheck = new Changes(true);
        Changes addedForEsm = new Changes(true);
        Changes killed = new Changes(false);
        spreadOverOnePeriod(List.of(
                i -> added.make(listed(2, i), () -> pods.run("new-" + i, listed(2, i), true)),
                i -> deleted.make(listed(0, i), () -> pods.remove("deleted-" + i)),
                i -> unready.make(listed(1, i), () -> pods.run("unready-" + i, listed(1, i), false)),
                i -> addedWithCheck.make(loopback(1, i), () -> pods.run("probed-" + i, loopback(1, i), true)),
                i -> addedForEsm.make(loopback(1, i), () -> registerForEsm(loopback(1, i))),
                i -> killed.make(loopback(0, i), doomed.get(i)::stop)));
        Instant lastLimit = Instant.now().plus(LIMIT);

        // The slow contenders' last changes are still on their way. Those take seconds, so the rollouts do not disturb
        // them.
        roll(rollouts);
        Uninterruptibles.sleepUninterruptibly(Duration.between(Instant.now(), lastLimit));

        Stream.of(
                        Map.entry("A new Pod is in service after", added),
                        Map.entry("A deleted Pod is out after", deleted),
                        Map.entry("An unready Pod is out after", unready))
                .forEach(row -> {
                    row.getValue().report(comparison, row.getKey(), web);
                    comparison.notForEsm(row.getKey());
                });
        String row = "Requests that fail in rollouts";
        for (Contender who : ofServices) {
            comparison.put(row, who, Rollout.failures(rollouts, who));
        }
        comparison.notForEsm(row);

        row = "A new instance with a check passes after";
        addedWithCheck.report(comparison, row, probed);
        addedForEsm.report(comparison, row, probedByEsm);
        comparison.notForSyncer(row);

        row = "A dead process in a ready Pod is out after";
        killed.report(comparison, row, probed);
        killed.report(comparison, row, probedByEsm);
        comparison.notForSyncer(row);
        row = "The same, with a 1 s check for each";
        killed.report(comparison, row, probedOften);
        killed.report(comparison, row, Maps.filterKeys(probedByEsm, TUNED_ESM::equals));
        comparison.notForSyncer(row);
    }

    /** The rivals start first, since they wait for up to a period before their first write. */
    private void start() throws IOException {
        Namespace namespace = pods.namespace();
        if (SYNCER.canRun()) {
            for (Contender who : List.of(SYNCER, TUNED_SYNCER)) {
                lab.syncer(who, namespace, consul, "100ms", who.prefix());
            }
        }
        Loads.transact(consul, List.of("[" + ConsulEsm.node(ESM_NODE) + "]"));
        for (int i = 0; i < SAMPLES; i++) {
            doomed.add(lab.rig.tcp(loopback(0, i), port));
            lab.rig.tcp(loopback(1, i), port);
            registerForEsm(loopback(0, i));
        }
        if (ESM.canRun()) {
            lab.rig.own(ConsulEsm.start(consul));
        }
        pods.api().send("POST", "/api/v1/nodes", "{\"metadata\": {\"name\": \"%s\"}}".formatted(Pods.NODE));
        namespace.cluster().withControllers("endpointslice");
        pods.expose("web");
        for (int i = 0; i < SAMPLES; i++) {
            for (String kind : List.of("deleted-", "unready-", "new-")) {
                pods.create(kind + i, "web", port);
            }
            pods.run("deleted-" + i, listed(0, i), true);
            pods.run("unready-" + i, listed(1, i), true);
            pods.create("killed-" + i, "probed", port);
            pods.run("killed-" + i, loopback(0, i), true);
            pods.create("probed-" + i, "probed", port);
        }
        pods.create("warm-up", "web", port);
        pods.api().create(namespace, "probed", """
                {"podSelector": {"matchLabels": {"app": "probed"}}, "services": [
                  {"name": "probed", "port": "http", "checks": [{"type": "tcp"}]},
                  {"name": "probed-often", "port": "http", "checks": [{"type": "tcp", "interval": "1s"}]}]}""");
        lab.setup(Mode.CATALOG, List.of(), consul)
                .namespaces(namespace)
                .features("annotations")
                .prepare()
                .operator()
                .launch();
    }

    /** One Pod changes its readiness meanwhile, which warms the operator's JVM up. */
    private void warmUpUntil(Runnable assertions) {
        eventually(() -> {
            pods.run("warm-up", listed(3, 0), false);
            Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(100));
            pods.run("warm-up", listed(3, 0), true);
            assertions.run();
        });
        // The EndpointSlice controller backs off for a second after changes that came this fast.
        Uninterruptibles.sleepUninterruptibly(Duration.ofSeconds(2));
    }

    /** Makes one change at a time, so that each kind meets every phase of the contenders' timers. */
    private static void spreadOverOnePeriod(List<IntConsumer> kinds) {
        Instant next = Instant.now();
        for (int i = 0; i < SAMPLES; i++) {
            for (IntConsumer kind : kinds) {
                kind.accept(i);
                next = next.plus(PERIOD.dividedBy((long) SAMPLES * kinds.size()));
                Uninterruptibles.sleepUninterruptibly(Duration.between(Instant.now(), next));
            }
        }
    }

    /** How many requests fail depends on where in the syncer's period a rollout begins, so they are spread too. */
    private static void roll(List<Rollout> rollouts) {
        IntStream.range(0, ROLLOUTS)
                .mapToObj(i -> CompletableFuture.runAsync(
                        rollouts.get(i)::roll,
                        CompletableFuture.delayedExecutor(
                                PERIOD.toSeconds() * i / ROLLOUTS, TimeUnit.SECONDS, Api.THREADS)))
                .toList()
                .forEach(CompletableFuture::join);
    }

    /** One process serves both columns: an interval belongs to a check, and 1 s is the shortest that it runs. */
    private void registerForEsm(String address) {
        List<String> operations = esms.stream()
                .map(who -> ConsulEsm.instance(
                        ESM_NODE, who.prefix() + "probed", who.prefix() + address, address, port, who == ESM ? 0 : 1))
                .toList();
        if (!operations.isEmpty()) {
            Loads.transact(consul, List.of(Loads.list(operations.size(), operations::get)));
        }
    }

    private Map<Contender, Watcher> watch(List<Contender> contenders, String service) {
        return Maps.toMap(contenders, who -> new Watcher(consul, who.prefix() + service));
    }

    private static List<Contender> runnable(Contender... contenders) {
        return Stream.of(contenders).filter(Contender::canRun).toList();
    }

    private static String listed(int group, int i) {
        return "192.0.2." + (group * SAMPLES + i + 1);
    }

    private static String loopback(int group, int i) {
        return "127.4." + group + "." + (i + 1);
    }

    /** Changes of one kind, each of which should bring an address into service, or take it out. */
    private static final class Changes {
        private final boolean passing;
        private final Map<String, Long> starts = new HashMap<>();

        Changes(boolean passing) {
            this.passing = passing;
        }

        void make(String address, Runnable change) {
            starts.put(address, System.nanoTime());
            change.run();
        }

        void report(Comparison comparison, String row, Map<Contender, Watcher> watchers) {
            watchers.forEach((who, watcher) -> comparison.put(row, who, times(watcher)));
        }

        private String times(Watcher watcher) {
            List<Duration> times = starts.entrySet().stream()
                    .flatMap(start -> watcher.timeUntil(start.getKey(), passing, start.getValue()).stream())
                    .filter(time -> time.compareTo(LIMIT) <= 0)
                    .toList();
            int late = starts.size() - times.size();
            return late == 0
                    ? Samples.of(times).toString()
                    : "not done after %d s for %d of %d".formatted(LIMIT.toSeconds(), late, starts.size())
                            + (times.isEmpty() ? "" : " (the others: " + Samples.of(times) + ")");
        }
    }
}
