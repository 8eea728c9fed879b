package dev.allocsync.controller.status;

import static java.util.Comparator.comparingInt;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Comparators;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.controller.Events;
import dev.allocsync.model.FailingCheck;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.SyncStatus;
import dev.allocsync.threads.Backoff;
import dev.allocsync.threads.TokenBucket;
import dev.allocsync.threads.Uptime;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Writes a status when it differs, and the less it matters the more rarely. It guards what was last written. */
public final class StatusWriter {
    private static final Logger LOG = LoggerFactory.getLogger(StatusWriter.class);

    /** Work that ends within this time gets no {@code Reconciling} status, which halves the writes. */
    private static final Duration PATIENCE = Duration.ofSeconds(2);

    private static final Duration HEALTH_PAUSE = Duration.ofSeconds(1);
    private static final Duration COUNTS_PAUSE = Duration.ofSeconds(5);

    /** Checks that flap get this many writes quickly, and then one in each {@link #FLAPPING_PAUSE}. */
    private static final int HEALTH_BURST = 15;

    private static final Duration FLAPPING_PAUSE = Duration.ofSeconds(15);

    private final KubernetesClient client;
    private final Events events;
    private final BooleanSupplier mayWrite;
    private final Map<WorkloadKey, History> histories = new ConcurrentHashMap<>();

    /** The SDK runs one reconcile of a workload at a time, so this needs no lock. */
    private static final class History {
        @Nullable
        WorkloadStatus written;

        String writtenVersion = "";
        Stopwatch sinceWrite = Stopwatch.createUnstarted();
        Stopwatch underWay = Stopwatch.createUnstarted();
        int failures;

        final TokenBucket healthWrites = new TokenBucket(HEALTH_BURST, FLAPPING_PAUSE);
    }

    private record Step<T>(String op, String path, T value) {}

    public StatusWriter(KubernetesClient client, Events events, BooleanSupplier mayWrite) {
        this.client = client;
        this.events = events;
        this.mayWrite = mayWrite;
    }

    /**
     * Returns when to ask again, if something was left unwritten.
     *
     * @param activity what the workload waits for, if it is under way
     */
    public Optional<Duration> report(
            ConsulWorkload workload,
            Optional<SyncStatus> sync,
            String activity,
            List<WorkloadStatus.UpstreamCounts> upstreams,
            Supplier<Optional<WorkloadStatus.Applied>> applied) {
        History history = histories.computeIfAbsent(WorkloadKey.of(workload), unused -> new History());
        WorkloadStatus before = latest(workload, history);
        long generation = workload.getMetadata().getGeneration();
        if (sync.isEmpty() && before.observedGeneration() == generation) {
            return Optional.empty();
        }
        StatusBuilder statuses = new StatusBuilder(before, generation, Instant.now(), activity);
        if (sync.filter(known -> !known.pending() || !known.problems().isEmpty())
                .isPresent()) {
            history.underWay.reset();
        } else {
            if (!history.underWay.isRunning()) {
                history.underWay.start();
            }
            if (history.underWay.elapsed().compareTo(PATIENCE) < 0) {
                return Optional.of(PATIENCE.minus(history.underWay.elapsed()));
            }
        }
        WorkloadStatus after = statuses.of(
                sync.orElse(null), workload, upstreams, applied.get().orElse(null));
        if (after.equals(before)) {
            return Optional.empty();
        }
        Duration wait = history.sinceWrite.isRunning()
                ? pauseBetween(before, after).minus(history.sinceWrite.elapsed())
                : Duration.ZERO;
        boolean isForHealth = !isUrgent(before, after) && differsInHealth(before, after);
        if (isForHealth) {
            wait = Comparators.max(wait, Duration.ofNanos(history.healthWrites.readyAt() - Uptime.now()));
        }
        if (wait.toMillis() > 0) {
            return Optional.of(wait);
        }
        if (isForHealth) {
            history.healthWrites.take(Uptime.now());
        }
        return write(workload, before, after, history);
    }

    /** What the workload's status says is failing. It is given once, before this process has written that. */
    public List<FailingCheck> recall(ConsulWorkload workload) {
        return histories.putIfAbsent(WorkloadKey.of(workload), new History()) == null
                ? StatusBuilder.failingIn(workload.getStatus())
                : List.of();
    }

    public void forget(WorkloadKey key) {
        histories.remove(key);
    }

    /** The cache may not have seen our last write yet. */
    private static WorkloadStatus latest(ConsulWorkload workload, History history) {
        Comparator<String> numerically = comparingInt(String::length).thenComparing(Comparator.naturalOrder());
        return history.written != null
                        && numerically.compare(workload.getMetadata().getResourceVersion(), history.writtenVersion) < 0
                ? history.written
                : workload.getStatus();
    }

    private static Duration pauseBetween(WorkloadStatus before, WorkloadStatus after) {
        if (isUrgent(before, after)) {
            return Duration.ZERO;
        }
        return differs(before, after, StatusBuilder.READY, WorkloadStatus.Condition::message)
                        || differsInHealth(before, after)
                ? HEALTH_PAUSE
                : COUNTS_PAUSE;
    }

    private static boolean isUrgent(WorkloadStatus before, WorkloadStatus after) {
        return before.observedGeneration() != after.observedGeneration()
                || !Objects.equals(before.applied(), after.applied())
                || differs(before, after, StatusBuilder.READY, WorkloadStatus.Condition::reason);
    }

    private static boolean differsInHealth(WorkloadStatus before, WorkloadStatus after) {
        return !before.failing().equals(after.failing())
                || differs(before, after, StatusBuilder.HEALTHY, one -> one.status() + one.message());
    }

    private static boolean differs(
            WorkloadStatus before, WorkloadStatus after, String type, Function<WorkloadStatus.Condition, String> part) {
        return !StatusBuilder.find(before, type)
                .map(part)
                .equals(StatusBuilder.find(after, type).map(part));
    }

    private Optional<Duration> write(
            ConsulWorkload workload, WorkloadStatus before, WorkloadStatus after, History history) {
        if (!mayWrite.getAsBoolean()) {
            return Optional.of(HEALTH_PAUSE);
        }
        // The test keeps the status off a new resource of the same name. A concurrent edit is no conflict.
        String patch = client.getKubernetesSerialization()
                .asJson(List.of(
                        new Step<>(
                                "test", "/metadata/uid", workload.getMetadata().getUid()),
                        new Step<>("add", "/status", after)));
        try {
            ConsulWorkload stored =
                    client.resource(workload).subresource("status").patch(PatchContext.of(PatchType.JSON), patch);
            history.written = after;
            history.writtenVersion = stored.getMetadata().getResourceVersion();
            history.sinceWrite = Stopwatch.createStarted();
            history.failures = 0;
        } catch (KubernetesClientException failure) {
            if (failure.getCode() != 404 && Backoff.isWorthLogging(history.failures + 1)) {
                LOG.warn("Cannot write the status: {}", Text.causeOf(failure));
            }
            return Optional.of(Backoff.after(++history.failures, Backoff.LONGEST));
        }
        announce(workload, before, after);
        return Optional.empty();
    }

    private void announce(ConsulWorkload workload, WorkloadStatus before, WorkloadStatus after) {
        WorkloadStatus.Condition ready =
                StatusBuilder.find(after, StatusBuilder.READY).orElseThrow();
        boolean synced = ready.status().equals("True");
        boolean isNews = before.observedGeneration() != after.observedGeneration()
                || differs(
                        before,
                        after,
                        StatusBuilder.READY,
                        synced ? WorkloadStatus.Condition::message : WorkloadStatus.Condition::reason);
        if (!isNews
                || ready.reason().equals(Reason.PROGRESSING.word())
                || ready.reason().equals(Reason.DELETING.word())) {
            return;
        }
        if (synced) {
            events.normal(workload, ready.reason(), ready.message());
        } else {
            events.warning(workload, ready.reason(), ready.message());
            if (!ready.reason().equals(Reason.CONSUL_UNAVAILABLE.word())) {
                LOG.warn("{}: {}", ready.reason(), ready.message());
            }
        }
    }
}
