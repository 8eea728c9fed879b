package dev.allocsync.upstream;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.consul.Access;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.Discovery;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Install;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Upstream;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.Namespaces;
import dev.allocsync.threads.Daemons;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Offers workloads their upstreams as Services, and wakes each when there is news. No call waits for a server. */
public final class Upstreams {
    private static final Upstream.Listed NONE = new Upstream.Listed(List.of(), List.of());

    private final boolean enabled;
    private final Importer.Parts parts;
    private final Map<WorkloadKey, Importer> importers = new ConcurrentHashMap<>();

    public Upstreams(
            Install install,
            Duration interval,
            KubernetesClient kubernetes,
            ConsulClient consul,
            BooleanSupplier mayWrite,
            Consumer<WorkloadKey> wake,
            MeterRegistry meters) {
        enabled = install.features().contains(Feature.UPSTREAMS);
        Discovery discovery = new Discovery(consul);
        Watches watches = new Watches(discovery, interval, this::lookAgain);
        parts = new Importer.Parts(
                discovery,
                watches,
                new Imported(
                        kubernetes, this::lookAgain, () -> importers.values().forEach(Importer::lookAgain)),
                interval,
                Daemons.pool("upstream", 6),
                mayWrite,
                wake);
        Gauge.builder("allocsync.watches", watches::size)
                .description("Distinct upstreams that are watched")
                .register(meters);
    }

    /** Completes once the caches are filled. */
    public CompletableFuture<Void> start(Namespaces namespaces) {
        return enabled ? parts.imported().start(namespaces) : CompletableFuture.completedFuture(null);
    }

    /** Returns what stands between Kubernetes and the workload's upstreams. One that is being deleted has none. */
    public List<Problem> declare(ConsulWorkload workload, Access access) {
        Upstream.Listed listed = workload.isMarkedForDeletion() ? NONE : Upstream.listedIn(workload.getSpec());
        Importer.Wish wish =
                new Importer.Wish(Owner.of(workload), listed, listed.equals(NONE) ? Access.OPERATOR : access);
        if (!enabled) {
            return wish.isEmpty() ? List.of() : List.of(Upstream.OFF);
        }
        WorkloadKey key = wish.owner().key();
        if (wish.isEmpty() && !importers.containsKey(key) && !parts.imported().hasAnyOf(wish.owner())) {
            return List.of();
        }
        Importer importer = importers.computeIfAbsent(key, unused -> new Importer(wish, parts));
        boolean refused =
                access instanceof Access.Withheld withheld && withheld.problem().reason() != Reason.PROGRESSING;
        parts.watches().follow(key, refused ? Set.of() : wish.queries());
        List<Problem> problems = Stream.concat(listed.problems().stream(), importer.want(wish).stream())
                .toList();
        if (wish.isEmpty() && problems.isEmpty() && !parts.imported().hasAnyOf(wish.owner())) {
            forget(key);
        }
        return problems;
    }

    /** An upstream that has not been read since this replica began to lead keeps the counts of its status. */
    public List<WorkloadStatus.UpstreamCounts> countsOf(ConsulWorkload workload) {
        Optional<Importer> importer = Optional.ofNullable(importers.get(WorkloadKey.of(workload)));
        return Upstream.listedIn(workload.getSpec()).valid().stream()
                .flatMap(upstream -> importer
                        .flatMap(known -> known.countsOf(upstream.name()))
                        .or(() -> workload.getStatus().upstreams().stream()
                                .filter(old -> old.name().equals(upstream.name()))
                                .findFirst())
                        .stream())
                .toList();
    }

    public void forget(WorkloadKey key) {
        Optional.ofNullable(importers.remove(key)).ifPresent(Importer::abandon);
        parts.watches().follow(key, Set.of());
    }

    private void lookAgain(WorkloadKey key) {
        Optional.ofNullable(importers.get(key)).ifPresent(Importer::lookAgain);
    }
}
