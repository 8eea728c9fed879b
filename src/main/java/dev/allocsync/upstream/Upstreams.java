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
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Offers workloads their upstreams as Services, and wakes each when there is news. No call waits for a server. */
public final class Upstreams {
    private static final Upstream.Listed NONE = new Upstream.Listed(List.of(), List.of());

    private final boolean enabled;
    private final UpstreamWatches watches;
    private final ImportedServices services;
    private final ImportedSlices slices;
    private final BiFunction<ConsulWorkload, UpstreamImporter.Goal, UpstreamImporter> newImporter;
    private final Map<WorkloadKey, UpstreamImporter> importers = new ConcurrentHashMap<>();

    /** @param onEmpty is told why, when an upstream of the workload has become empty; it must not block */
    public Upstreams(
            Install install,
            Duration interval,
            KubernetesClient kubernetes,
            ConsulClient consul,
            BooleanSupplier mayWrite,
            Consumer<WorkloadKey> wake,
            BiConsumer<WorkloadKey, String> onEmpty,
            MeterRegistry meters) {
        enabled = install.features().contains(Feature.UPSTREAMS);
        Discovery discovery = new Discovery(consul);
        watches = new UpstreamWatches(discovery, interval, this::lookAgain);
        Runnable lookAtAll = () -> importers.values().forEach(UpstreamImporter::lookAgain);
        services = new ImportedServices(kubernetes, this::lookAgain, lookAtAll);
        slices = new ImportedSlices(kubernetes, this::lookAgain, lookAtAll);
        ScheduledExecutorService threads = Daemons.pool("upstream", 6);
        newImporter = (workload, goal) -> new UpstreamImporter(
                goal,
                new WorkloadReads(discovery),
                new EmptyUpstreams(workload, onEmpty),
                watches,
                services,
                slices,
                interval,
                threads,
                mayWrite,
                wake);
        Gauge.builder("allocsync.watches", watches::size)
                .description("Distinct upstreams that are watched")
                .register(meters);
        for (String state : List.of("passing", "warning", "empty")) {
            Gauge.builder(
                            "allocsync.upstreams",
                            () -> importers.values().stream()
                                    .mapToLong(importer -> importer.countIn(state))
                                    .sum())
                    .description("Upstreams, by the instances that their Service leads to")
                    .tag("state", state)
                    .register(meters);
        }
    }

    /** Completes once the caches are filled. */
    public CompletableFuture<Void> start(Namespaces namespaces) {
        return enabled
                ? CompletableFuture.allOf(services.start(namespaces), slices.start(namespaces))
                : CompletableFuture.completedFuture(null);
    }

    /** Returns what stands between Kubernetes and the workload's upstreams. One that is being deleted has none. */
    public List<Problem> declare(ConsulWorkload workload, Access access) {
        Upstream.Listed listed = workload.isMarkedForDeletion() ? NONE : Upstream.listedIn(workload.getSpec());
        UpstreamImporter.Goal goal = new UpstreamImporter.Goal(
                OwningWorkload.of(workload), listed, listed.equals(NONE) ? Access.OPERATOR : access);
        if (!enabled) {
            return goal.isEmpty() ? List.of() : List.of(Upstream.OFF);
        }
        WorkloadKey key = goal.owner().key();
        if (goal.isEmpty() && !importers.containsKey(key) && !hasAnyOf(goal.owner())) {
            return List.of();
        }
        UpstreamImporter importer = importers.computeIfAbsent(key, unused -> newImporter.apply(workload, goal));
        boolean refused =
                access instanceof Access.Withheld withheld && withheld.problem().reason() != Reason.PROGRESSING;
        watches.follow(key, refused ? Set.of() : goal.queries());
        List<Problem> problems = Stream.concat(listed.problems().stream(), importer.want(goal).stream())
                .toList();
        if (goal.isEmpty() && problems.isEmpty() && !hasAnyOf(goal.owner())) {
            forget(key);
        }
        return problems;
    }

    /** An upstream that has not been read since this replica began to lead keeps the counts of its status. */
    public List<WorkloadStatus.UpstreamCounts> countsOf(ConsulWorkload workload) {
        Optional<UpstreamImporter> importer = Optional.ofNullable(importers.get(WorkloadKey.of(workload)));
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
        Optional.ofNullable(importers.remove(key)).ifPresent(UpstreamImporter::abandon);
        watches.follow(key, Set.of());
    }

    private boolean hasAnyOf(OwningWorkload owner) {
        return services.hasAnyOf(owner) || slices.hasAnyOf(owner);
    }

    private void lookAgain(WorkloadKey key) {
        Optional.ofNullable(importers.get(key)).ifPresent(UpstreamImporter::lookAgain);
    }
}
