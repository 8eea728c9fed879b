package dev.allocsync.sync.run;

import com.google.common.base.Ascii;
import dev.allocsync.model.Health;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.InstallStatus;
import dev.allocsync.sync.SyncStatus;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The metrics of the sync loop. */
final class SyncMetrics {
    private final AtomicLong lastSyncSeconds = new AtomicLong();
    private final Counter resyncs;
    private final Counter driftRepairs;
    private final Counter orphansRemoved;
    private final Timer changeLatency;
    private final List<String> listedPeers;
    private final MultiGauge peerStates;
    private volatile InstallStatus install = InstallStatus.STANDBY;

    SyncMetrics(MeterRegistry meters, SyncStatuses statuses, List<String> peers) {
        resyncs = Counter.builder("allocsync.resyncs")
                .description("Full reads of Consul that succeeded")
                .register(meters);
        driftRepairs = Counter.builder("allocsync.drift.repairs")
                .description("Instances written again because Consul had changed")
                .register(meters);
        orphansRemoved = Counter.builder("allocsync.orphans.removed")
                .description("Instances removed because their workload is gone")
                .register(meters);
        changeLatency = Timer.builder("allocsync.change.latency")
                .description("Time from seeing a change until Consul holds it")
                .serviceLevelObjectives(LongStream.of(10, 25, 50, 100, 250, 1000, 5000, 30_000)
                        .mapToObj(Duration::ofMillis)
                        .toArray(Duration[]::new))
                .register(meters);
        Gauge.builder("allocsync.last.sync.timestamp.seconds", lastSyncSeconds::get)
                .description("When Consul was last read in full")
                .register(meters);
        for (Health health : Health.values()) {
            Gauge.builder(
                            "allocsync.instances",
                            () -> statuses.ofResources()
                                    .map(SyncStatus::counts)
                                    .filter(Objects::nonNull)
                                    .mapToInt(counts -> counts.instances().getOrDefault(health, 0))
                                    .sum())
                    .description("Instances in Consul")
                    .tag("health", health.word())
                    .register(meters);
        }
        flag(
                meters,
                "allocsync.lease.expired",
                "1 while the leader goes on without its Lease, writing health alone",
                Tags.empty(),
                InstallStatus::isPastTerm);
        flag(meters, "allocsync.cut.off", "1 while no probed address answers", Tags.empty(), InstallStatus::isCutOff);
        flag(
                meters,
                "allocsync.marked.dark",
                "1 while another install has taken this one's instances out",
                Tags.empty(),
                InstallStatus::isMarkedDark);
        for (InstallStatus.Role role : EnumSet.complementOf(EnumSet.of(InstallStatus.Role.UNKNOWN))) {
            flag(
                    meters,
                    "allocsync.ownership",
                    "1 for how the leader stands to its cluster id",
                    Tags.of("state", Ascii.toLowerCase(role.name())),
                    status -> status.role() == role);
        }
        for (InstallStatus.Agent state : InstallStatus.Agent.values()) {
            Gauge.builder("allocsync.agents", () -> install.agents().getOrDefault(state, 0))
                    .description("The members' agents that are in use")
                    .tag("state", Ascii.toLowerCase(state.name()))
                    .register(meters);
        }
        listedPeers = peers;
        peerStates = MultiGauge.builder("allocsync.peer")
                .description("1 for what the leader knows of a guarded cluster")
                .register(meters);
        recordPeers();
        for (boolean ready : List.of(true, false)) {
            Gauge.builder(
                            "allocsync.workloads",
                            () -> statuses.ofResources()
                                    .filter(one -> one.problems().isEmpty() == ready)
                                    .count())
                    .description("Workloads, by whether they are free of problems")
                    .tag("ready", Boolean.toString(ready))
                    .register(meters);
        }
    }

    private void flag(MeterRegistry meters, String name, String meaning, Tags tags, Predicate<InstallStatus> holds) {
        Gauge.builder(name, () -> holds.test(install) ? 1 : 0)
                .description(meaning)
                .tags(tags)
                .register(meters);
    }

    InstallStatus install() {
        return install;
    }

    void record(InstallStatus status) {
        install = status;
        recordPeers();
    }

    /** A row that stays keeps its gauge, which reads the latest status. */
    private void recordPeers() {
        peerStates.register(Stream.concat(listedPeers.stream(), install.peers().keySet().stream())
                .distinct()
                .flatMap(peer -> Stream.of(InstallStatus.Peer.values())
                        .map(state -> MultiGauge.Row.of(
                                Tags.of("peer", peer, "state", Ascii.toLowerCase(state.name())),
                                () -> install.peers().get(peer) == state ? 1 : 0)))
                .toList());
    }

    void record(Effect.Measure measure) {
        switch (measure.metric()) {
            case RESYNCS -> {
                lastSyncSeconds.set(Instant.now().getEpochSecond());
                resyncs.increment();
            }
            case DRIFT_REPAIRS -> driftRepairs.increment((double) measure.amount());
            case ORPHANS_REMOVED -> orphansRemoved.increment((double) measure.amount());
            case CHANGE_LATENCY_NANOS -> changeLatency.record(measure.amount(), TimeUnit.NANOSECONDS);
        }
    }
}
