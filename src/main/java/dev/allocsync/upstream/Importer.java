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
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the Services of one workload equal to its upstreams. Other threads only set the wish and read the progress. */
final class Importer {
    private static final Logger LOG = LoggerFactory.getLogger(Importer.class);
    private static final Problem UNDER_WAY = new Problem(Reason.PROGRESSING, "upstreams: writing the Services");
    /** A few conflicts in a row are only a cache that lags. */
    private static final int QUIET_CONFLICTS = 4;

    private final WorkloadKey key;
    private final Parts parts;
    private final SerialTask chore;
    private final Answers answers;
    private final Pause nextResync;
    private final Pause nextRetry;
    private final Map<String, WorkloadStatus.UpstreamCounts> counts = new ConcurrentHashMap<>();
    private volatile Wish wish;
    private volatile boolean abandoned;
    private volatile Optional<Progress> progress = Optional.empty();

    /** What all importers work with. */
    record Parts(
            Discovery discovery,
            Watches watches,
            Imported imported,
            Duration interval,
            ScheduledExecutorService chores,
            BooleanSupplier mayWrite,
            Consumer<WorkloadKey> wake) {}

    record Wish(Owner owner, Upstream.Listed upstreams, Access access) {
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

    private record Progress(Wish wish, List<Problem> problems, Map<String, WorkloadStatus.UpstreamCounts> counts) {}

    Importer(Wish first, Parts parts) {
        this.key = first.owner().key();
        this.parts = parts;
        this.wish = first;
        chore = new SerialTask(parts.chores(), key, this::step);
        answers = new Answers(parts.discovery());
        nextResync = new Pause(parts.interval());
        nextRetry = new Pause(parts.interval());
    }

    /** Returns what stands between Kubernetes and the wish. */
    List<Problem> want(Wish next) {
        if (!next.equals(wish) || progress.isEmpty()) {
            wish = next;
            chore.ask();
        }
        return progress.filter(made -> made.wish().equals(next))
                .map(Progress::problems)
                .orElse(List.of(UNDER_WAY));
    }

    /** Leaves Kubernetes as it is: the garbage collector removes what a vanished workload owned. */
    void abandon() {
        abandoned = true;
    }

    void lookAgain() {
        chore.ask();
    }

    Optional<WorkloadStatus.UpstreamCounts> countsOf(String service) {
        return Optional.ofNullable(counts.get(service));
    }

    private Optional<Duration> step() {
        Wish asked = wish;
        if (abandoned || !parts.mayWrite().getAsBoolean()) {
            return abandoned ? Optional.empty() : Optional.of(parts.interval());
        }
        if (nextResync.isOver()) {
            answers.outdate(asked.queries());
            nextResync.restart(parts.interval());
        }
        List<Outcome> outcomes = walk(asked);
        counts.keySet().retainAll(asked.names());
        outcomes.forEach(outcome -> outcome.counts().ifPresent(known -> counts.put(known.name(), known)));
        boolean failed = outcomes.stream().anyMatch(outcome -> outcome.retry() != Outcome.Retry.NEEDLESS);
        int failures = failed ? nextRetry.backOff() : 0;
        if (!failed) {
            nextRetry.restart(nextResync.remaining());
        }
        if (failures > QUIET_CONFLICTS
                || outcomes.stream().noneMatch(outcome -> outcome.retry() == Outcome.Retry.AFTER_CONFLICT)) {
            report(asked, outcomes);
        }
        return asked.isEmpty() && !failed ? Optional.empty() : Optional.of(nextRetry.remaining());
    }

    private void report(Wish asked, List<Outcome> outcomes) {
        List<Problem> problems =
                outcomes.stream().flatMap(outcome -> outcome.problem().stream()).toList();
        Optional<Progress> made = Optional.of(new Progress(asked, problems, Map.copyOf(counts)));
        if (!made.equals(progress)) {
            progress = made;
            parts.wake().accept(key);
        }
    }

    /** No upstream holds up another. */
    private List<Outcome> walk(Wish asked) {
        Optional<Problem> unreadable = parts.imported().problemIn(key.namespace());
        if (unreadable.isPresent()) {
            return List.of(new Outcome(Optional.empty(), unreadable, Outcome.Retry.NEEDED));
        }
        List<Outcome> outcomes = new ArrayList<>();
        if (!(asked.access() instanceof Access.Withheld)) {
            for (Upstream upstream : asked.upstreams().valid()) {
                outcomes.add(attempt(upstream.field(), () -> bringIn(upstream, asked)));
            }
        }
        outcomes.add(attempt("upstreams", () -> removeUnlisted(asked)));
        return outcomes;
    }

    private Outcome bringIn(Upstream upstream, Wish asked) {
        if (!parts.imported().services().ensure(asked.owner(), upstream)) {
            Problem taken = new Problem(
                    Reason.CONFLICT,
                    upstream.field() + ": the Service " + Text.quote(upstream.name())
                            + " exists and is not this workload's; set another name, or delete that Service");
            // Any slices of ours would now serve the other's Service.
            return new Outcome(
                    Optional.of(serve(asked.owner(), upstream, Endpoints.of(Set.of()))),
                    Optional.of(taken),
                    Outcome.Retry.NEEDLESS);
        }
        Optional<Watches.News> news = parts.watches().newsOf(upstream.query());
        Answers.Answer answer = news.map(heard -> answers.of(upstream.query(), heard, asked.access()))
                .orElse(Answers.Answer.AWAITED);
        // The watch retries by itself, but a read under the workload's token does not.
        boolean ownReadFailed = answer.endpoints().isEmpty()
                && news.filter(Watches.News.Seen.class::isInstance).isPresent();
        String subject = upstream.field() + " (" + upstream.query().service() + "): ";
        return new Outcome(
                answer.endpoints().map(endpoints -> serve(asked.owner(), upstream, endpoints)),
                answer.problem().map(problem -> new Problem(problem.reason(), subject + problem.message())),
                ownReadFailed ? Outcome.Retry.NEEDED : Outcome.Retry.NEEDLESS);
    }

    private WorkloadStatus.UpstreamCounts serve(Owner owner, Upstream upstream, Endpoints endpoints) {
        parts.imported().slices().ensure(owner, upstream.name(), endpoints);
        return new WorkloadStatus.UpstreamCounts(
                upstream.name(), endpoints.byGroup().size(), endpoints.skipped());
    }

    /** Nothing goes while an upstream is invalid, as it may be the one that a Service was made for. */
    private Outcome removeUnlisted(Wish asked) {
        if (asked.isEmpty()) {
            parts.imported().removeAll(asked.owner());
        } else if (asked.upstreams().problems().isEmpty()) {
            parts.imported().retain(asked.owner(), asked.names());
        }
        return Outcome.DONE;
    }

    private static Outcome attempt(String field, Supplier<Outcome> writes) {
        try {
            return writes.get();
        } catch (KubernetesClientException failure) {
            LOG.debug("{}: {}", field, Text.causeOf(failure));
            return Outcome.refused(field, failure);
        }
    }
}
