package dev.allocsync.upstream;

import static java.util.stream.Collectors.toSet;

import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.consul.Access;
import dev.allocsync.consul.Discovery;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;
import dev.allocsync.model.Upstream;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.threads.Pause;
import dev.allocsync.threads.SerialTask;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the Services of one workload equal to its upstreams. Other threads only set the goal and read the progress.
 * Every write names the version that it was planned on, so a cache that lags causes a retry and never a wrong write.
 */
final class UpstreamImporter {
    private static final Logger LOG = LoggerFactory.getLogger(UpstreamImporter.class);
    private static final Problem UNDER_WAY =
            new Problem(Reason.PROGRESSING, "upstreams: writing the Services and their EndpointSlices");
    /** A few conflicts in a row are only a cache that lags. */
    private static final int QUIET_CONFLICTS = 4;

    private final WorkloadKey key;
    private final UpstreamWatches watches;
    private final ImportedServices services;
    private final ImportedSlices slices;
    private final Duration interval;
    private final BooleanSupplier mayWrite;
    private final Consumer<WorkloadKey> wake;
    private final SerialTask task;
    private final WorkloadReads reads;
    private final EmptyUpstreams empty;
    private final Pause nextResync;
    private final Pause nextRetry;
    private final Map<String, WorkloadStatus.UpstreamCounts> counts = new ConcurrentHashMap<>();
    private volatile Goal goal;
    private volatile boolean abandoned;
    private volatile Optional<Progress> progress = Optional.empty();

    /** Whether a step must be tried again. */
    private enum Retry {
        NEEDLESS,
        NEEDED,
        /** A write was planned on another version than the API server has. */
        AFTER_CONFLICT
    }

    record Goal(OwningWorkload owner, Upstream.Listed upstreams, Access access) {
        boolean isEmpty() {
            return upstreams.valid().isEmpty() && upstreams.problems().isEmpty();
        }

        Set<String> names() {
            return upstreams.valid().stream().map(Upstream::name).collect(toSet());
        }

        Set<Upstream.Query> queries() {
            return upstreams.valid().stream().map(Upstream::query).collect(toSet());
        }
    }

    private record Progress(Goal goal, List<Problem> problems, Map<String, WorkloadStatus.UpstreamCounts> counts) {}

    UpstreamImporter(
            Goal first,
            WorkloadReads reads,
            EmptyUpstreams empty,
            UpstreamWatches watches,
            ImportedServices services,
            ImportedSlices slices,
            Duration interval,
            ScheduledExecutorService threads,
            BooleanSupplier mayWrite,
            Consumer<WorkloadKey> wake) {
        this.key = first.owner().key();
        this.reads = reads;
        this.empty = empty;
        this.watches = watches;
        this.services = services;
        this.slices = slices;
        this.interval = interval;
        this.mayWrite = mayWrite;
        this.wake = wake;
        this.goal = first;
        task = new SerialTask(threads, key, this::step);
        nextResync = new Pause(interval);
        nextRetry = new Pause(interval);
    }

    /** Returns what stands between Kubernetes and the goal. */
    List<Problem> want(Goal next) {
        if (!next.equals(goal) || progress.isEmpty()) {
            goal = next;
            task.ask();
        }
        return progress.filter(made -> made.goal().equals(next))
                .map(Progress::problems)
                .orElse(List.of(UNDER_WAY));
    }

    /** Leaves Kubernetes as it is: the garbage collector removes what a vanished workload owned. */
    void abandon() {
        abandoned = true;
    }

    void lookAgain() {
        task.ask();
    }

    Optional<WorkloadStatus.UpstreamCounts> countsOf(String service) {
        return Optional.ofNullable(counts.get(service));
    }

    long countIn(String state) {
        return counts.values().stream().filter(one -> one.state().equals(state)).count();
    }

    private Optional<Duration> step() {
        Goal asked = goal;
        if (abandoned || !mayWrite.getAsBoolean()) {
            return abandoned ? Optional.empty() : Optional.of(interval);
        }
        if (nextResync.isOver()) {
            reads.outdate(asked.queries());
            nextResync.restart(interval);
        }
        List<Problem> problems = new ArrayList<>();
        Set<Retry> retries = importAll(asked, problems);
        counts.keySet().retainAll(asked.names());
        empty.retain(asked.names());
        boolean failed = !retries.equals(Set.of(Retry.NEEDLESS));
        int failures = failed ? nextRetry.backOff() : 0;
        if (!failed) {
            nextRetry.restart(nextResync.remaining());
        }
        if (failures > QUIET_CONFLICTS || !retries.contains(Retry.AFTER_CONFLICT)) {
            report(new Progress(asked, List.copyOf(problems), Map.copyOf(counts)));
        }
        return asked.isEmpty() && !failed ? Optional.empty() : Optional.of(nextRetry.remaining());
    }

    private void report(Progress made) {
        if (!Optional.of(made).equals(progress)) {
            progress = Optional.of(made);
            wake.accept(key);
        }
    }

    /** No upstream holds up another. */
    private Set<Retry> importAll(Goal asked, List<Problem> problems) {
        Optional<Problem> unreadable = services.problemIn(key.namespace()).or(() -> slices.problemIn(key.namespace()));
        if (unreadable.isPresent()) {
            problems.add(unreadable.get());
            return Set.of(Retry.NEEDED);
        }
        Set<Retry> retries = EnumSet.of(Retry.NEEDLESS);
        if (!(asked.access() instanceof Access.Withheld)) {
            for (Upstream upstream : asked.upstreams().valid()) {
                try {
                    retries.add(importOne(upstream, asked, problems));
                } catch (KubernetesClientException failure) {
                    retries.add(refused(upstream.field(), failure, problems));
                }
            }
        }
        try {
            removeUnlisted(asked);
        } catch (KubernetesClientException failure) {
            retries.add(refused("upstreams", failure, problems));
        }
        return retries;
    }

    private Retry importOne(Upstream upstream, Goal asked, List<Problem> problems) {
        Optional<ImportedServices.View> service = services.ensure(asked.owner(), upstream);
        if (service.isEmpty()) {
            // Any slices of ours would now serve the other's Service.
            serve(asked.owner(), upstream, Endpoints.of(Set.of()), false);
            problems.add(new Problem(
                    Reason.CONFLICT,
                    upstream.field() + ": the Service " + Text.quote(upstream.name())
                            + " exists and is not this workload's; set another name, or delete that Service"));
            return Retry.NEEDLESS;
        }
        QueryResult shared = watches.resultOf(upstream.query()).orElse(QueryResult.AWAITED);
        QueryResult own = shared.passing()
                .map(passing -> reads.of(upstream.query(), passing, asked.access()))
                .orElse(shared);
        own.passing().ifPresent(passing -> serveThrough(service.get(), upstream, passing));
        String subject = upstream.field() + " (" + upstream.query().service() + "): ";
        own.problem().ifPresent(problem -> problems.add(new Problem(problem.reason(), subject + problem.message())));
        // The watch retries by itself, but a read under the workload's token does not.
        return own.passing().isEmpty() && shared.passing().isPresent() ? Retry.NEEDED : Retry.NEEDLESS;
    }

    /** The endpoints come before the second family, so that a refusal of that holds none of them up. */
    private void serveThrough(ImportedServices.View service, Upstream upstream, Discovery.Passing found) {
        Endpoints endpoints = Endpoints.of(found.addresses());
        ImportedServices.View fitted = slices.hasAnyOf(service.owner(), upstream.name())
                ? service
                : services.fitPrimaryFamily(service, upstream, endpoints.families());
        serve(service.owner(), upstream, endpoints, found.isFallback());
        empty.note(upstream, endpoints);
        services.fitSecondFamily(fitted, endpoints.families());
    }

    private void serve(OwningWorkload owner, Upstream upstream, Endpoints endpoints, boolean isFallback) {
        slices.ensure(owner, upstream.name(), endpoints);
        counts.put(
                upstream.name(),
                new WorkloadStatus.UpstreamCounts(
                        upstream.name(), endpoints.byGroup().size(), endpoints.skipped(), isFallback));
    }

    /** Nothing goes while an upstream is invalid, as it may be the one that a Service was made for. */
    private void removeUnlisted(Goal asked) {
        if (asked.isEmpty()) {
            slices.removeAll(asked.owner());
            services.removeAll(asked.owner());
        } else if (asked.upstreams().problems().isEmpty()) {
            slices.retain(asked.owner(), asked.names());
            services.retain(asked.owner(), asked.names());
        }
    }

    private static Retry refused(String field, KubernetesClientException failure, List<Problem> problems) {
        LOG.debug("{}: {}", field, Text.causeOf(failure));
        String cause = failure.getStatus() == null
                ? Text.causeOf(failure)
                : Text.oneLine(String.valueOf(failure.getStatus().getMessage()));
        problems.add(new Problem(Reason.KUBERNETES_REFUSED, field + ": " + Text.cut(cause, 400)));
        return failure.getCode() == 409 || failure.getCode() == 404 ? Retry.AFTER_CONFLICT : Retry.NEEDED;
    }
}
