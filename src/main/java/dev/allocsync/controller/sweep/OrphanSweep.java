package dev.allocsync.controller.sweep;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.controller.Workloads;
import dev.allocsync.identity.Identities;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.SelfService;
import dev.allocsync.source.Namespaces;
import dev.allocsync.source.StreamedList;
import dev.allocsync.sync.run.SyncLoop;
import dev.allocsync.sync.run.SyncStatuses;
import dev.allocsync.threads.Backoff;
import dev.allocsync.threads.Daemons;
import dev.allocsync.threads.Uptime;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Removes owned entries whose workload does not exist, once the API server itself has said so. */
public final class OrphanSweep {
    private static final Logger LOG = LoggerFactory.getLogger(OrphanSweep.class);
    private static final int BRAKE = 100;

    private final KubernetesClient client;
    private final Namespaces namespaces;
    private final Workloads workloads;
    private final SyncLoop sync;
    private final SyncStatuses syncStatuses;
    private final Identities identities;
    private final UnfollowedEntries unfollowed;
    private final AtomicInteger orphans = new AtomicInteger();
    private final AtomicInteger held = new AtomicInteger();
    private final Set<WorkloadKey> vanished = ConcurrentHashMap.newKeySet();
    /** An agent that was dead when such a workload went may bring its instances back. */
    private final Cache<WorkloadKey, Boolean> seenToGo =
            CacheBuilder.newBuilder().maximumSize(10_000).build();

    /** They stay held while a restore brings the other workloads back, and so makes them fewer. */
    private final Set<WorkloadKey> braked = new HashSet<>();

    private volatile Set<WorkloadKey> heldWorkloads = Set.of();
    private int failures;

    public OrphanSweep(
            KubernetesClient client,
            Namespaces namespaces,
            Workloads workloads,
            SyncLoop sync,
            SyncStatuses syncStatuses,
            Identities identities,
            UnfollowedEntries unfollowed,
            MeterRegistry meters) {
        this.client = client;
        this.namespaces = namespaces;
        this.workloads = workloads;
        this.sync = sync;
        this.syncStatuses = syncStatuses;
        this.identities = identities;
        this.unfollowed = unfollowed;
        Gauge.builder("allocsync.orphans", orphans::get)
                .description("Owned instances whose workload is not known")
                .register(meters);
        Gauge.builder("allocsync.orphans.held", held::get)
                .description("Orphans that only purge --orphans removes")
                .register(meters);
    }

    /** Call it on becoming the leader. */
    public void start(Duration probation, Duration interval) {
        ScheduledExecutorService timer = Daemons.pool("sweep", 1);
        long period = Math.min(interval.toMillis(), 5000);
        Future<?> unusedCount = timer.scheduleWithFixedDelay(
                () -> orphans.set(sum(suspectsAmong(sync.entryCounts()))), 0, period, TimeUnit.MILLISECONDS);
        Future<?> unusedSweep = timer.scheduleWithFixedDelay(
                () -> sweepOrComplain(key -> true), probation.toMillis(), interval.toMillis(), TimeUnit.MILLISECONDS);
        Future<?> unusedTrial = Daemons.pool("orphans", 1)
                .scheduleWithFixedDelay(() -> unfollowed.tryAll(heldWorkloads), period, period, TimeUnit.MILLISECONDS);
        Consumer<WorkloadKey> sweepSoon = key -> {
            if (vanished.add(key)) {
                timer.execute(this::sweepVanished);
            }
        };
        syncStatuses.listen((key, status) -> {
            if (status == null) {
                seenToGo.put(key, true);
                sweepSoon.accept(key);
            }
        });
        long probationEnd = Uptime.in(probation);
        sync.followOrphans(key -> {
            if (Uptime.now() >= probationEnd || seenToGo.getIfPresent(key) != null) {
                sweepSoon.accept(key);
            }
        });
    }

    /**
     * The API server completes a deletion that it began before the finalizer came, so a workload can go without
     * notice after its first write. This process saw it go, so it waits for neither the probation nor the interval.
     */
    private void sweepVanished() {
        Set<WorkloadKey> due = Set.copyOf(vanished);
        if (vanished.removeAll(due) && sync.hasEntries(due)) {
            sweepOrComplain(due::contains);
        }
    }

    private void sweepOrComplain(Predicate<WorkloadKey> due) {
        try {
            sweep(due);
            failures = 0;
        } catch (RuntimeException failure) {
            if (Backoff.isWorthLogging(++failures)) {
                LOG.warn("Cannot list the workloads, so orphans stay: {}", Text.causeOf(failure));
            }
        }
    }

    private void sweep(Predicate<WorkloadKey> due) {
        Map<WorkloadKey, Integer> counts = sync.entryCounts();
        Map<WorkloadKey, Integer> suspects = suspectsAmong(counts);
        Map<WorkloadKey, Integer> absent =
                new HashMap<>(Maps.filterKeys(suspects, key -> namespaces.watches(key.namespace())));
        int unwatched = sum(suspects) - sum(absent);
        Set<WorkloadKey> tokenHolders = new HashSet<>(Sets.filter(identities.unclaimed(), due::test));
        if (!absent.isEmpty() || !tokenHolders.isEmpty()) {
            Set<WorkloadKey> listed = new HashSet<>();
            namespaces
                    .scopesOf(client.resources(ConsulWorkload.class))
                    .forEach(scope -> new StreamedList<>(scope).forEach(one -> listed.add(WorkloadKey.of(one))));
            absent.keySet().removeAll(listed);
            identities.retireUnclaimed(Sets.difference(tokenHolders, listed));
        }
        int doomed = sum(absent);
        braked.retainAll(absent.keySet());
        // A rebuilt cluster may not have all its workloads back yet.
        braked.addAll(Sets.intersection(sync.inheritedOrphans(), absent.keySet()));
        if (doomed > BRAKE && doomed * 2L > sum(counts)) {
            braked.addAll(absent.keySet());
        }
        absent.keySet().removeAll(braked);
        int holding = unwatched + doomed - sum(absent);
        heldWorkloads = Set.copyOf(
                Sets.filter(suspects.keySet(), key -> braked.contains(key) || !namespaces.watches(key.namespace())));
        if (held.getAndSet(holding) != holding && holding > 0) {
            LOG.warn(
                    "Keeping {} orphans: {} of namespaces that are not watched, and {} that are too many to remove unasked, or were a former owner's."
                            + " If their workloads are gone for good, run: allocsync purge --orphans",
                    holding,
                    unwatched,
                    holding - unwatched);
        }
        absent.keySet().stream()
                .filter(due)
                .filter(key -> !workloads.exists(key))
                .forEach(sync::removeOrphans);
    }

    private Map<WorkloadKey, Integer> suspectsAmong(Map<WorkloadKey, Integer> counts) {
        return Map.copyOf(Maps.filterKeys(counts, key -> !key.equals(SelfService.KEY) && !workloads.exists(key)));
    }

    private static int sum(Map<WorkloadKey, Integer> counts) {
        return counts.values().stream().mapToInt(Integer::intValue).sum();
    }
}
