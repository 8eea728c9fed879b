package dev.allocsync.sync;

import static java.util.stream.Collectors.toSet;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Registry;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Problem;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Plan;
import dev.allocsync.threads.Backoff;
import dev.allocsync.threads.Uptime;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The writes of one workload that failed, and when each may be tried again. Alike writes share their fate. */
final class Setbacks {
    private static final Logger LOG = LoggerFactory.getLogger(Setbacks.class);

    private final Map<Topic, Setback> byTopic = new LinkedHashMap<>();

    /**
     * @param what the field of a registration, else the kind of change
     * @param instance an ID, or empty for all
     */
    private record Topic(String what, String service, String instance) {
        Topic only(String id) {
            return new Topic(what, service, id);
        }

        /** A denial or an outage would meet its like as well. A refusal may be due to this instance's own values. */
        static Topic of(Change change, ConsulFailure failure) {
            return failure.kind() == ConsulFailure.Kind.REFUSED
                    ? of(change).only(change.entry().id())
                    : of(change);
        }

        static Stream<Topic> allOf(Change change) {
            return Stream.of(of(change), of(change).only(change.entry().id()));
        }

        static Topic of(Instance instance) {
            return new Topic(instance.field(), instance.definition().name(), "");
        }

        static Topic of(Change change) {
            return change instanceof Change.Register register
                    ? of(register.instance())
                    : new Topic(
                            change instanceof Change.SetHealth ? "health" : "removal",
                            change.entry().definition().name(),
                            "");
        }
    }

    private record Setback(ConsulFailure failure, int count, long retryAt) {
        /** Being out of step once is what drift looks like, and mends itself. */
        boolean isWorthReporting() {
            return failure.kind() != ConsulFailure.Kind.OUT_OF_STEP || count > 1;
        }
    }

    boolean blocks(Instance instance, long now) {
        return !byTopic.isEmpty()
                && (blocks(Topic.of(instance), now) || blocks(Topic.of(instance).only(instance.id()), now));
    }

    boolean blocks(Change change, long now) {
        return !byTopic.isEmpty() && Topic.allOf(change).anyMatch(topic -> blocks(topic, now));
    }

    private boolean blocks(Topic topic, long now) {
        Setback setback = byTopic.get(topic);
        return setback != null && now < setback.retryAt();
    }

    void record(List<Registry.Outcome> outcomes, Duration longestWait) {
        Map<Topic, ConsulFailure> failed = new LinkedHashMap<>();
        outcomes.forEach(outcome -> {
            if (outcome.failure() != null) {
                failed.putIfAbsent(Topic.of(outcome.change(), outcome.failure()), outcome.failure());
            }
        });
        if (!byTopic.isEmpty()) {
            outcomes.stream()
                    .flatMap(outcome -> Topic.allOf(outcome.change()))
                    .filter(topic -> !failed.containsKey(topic))
                    .forEach(byTopic::remove);
        }
        Set<String> complaints = new LinkedHashSet<>();
        failed.forEach((topic, failure) -> {
            int count = byTopic.containsKey(topic) ? byTopic.get(topic).count() + 1 : 1;
            byTopic.put(topic, new Setback(failure, count, Uptime.in(Backoff.after(count, longestWait))));
            if (Backoff.isWorthLogging(count)) {
                complaints.add(problem(topic, failure).message());
            }
        });
        complaints.forEach(complaint -> LOG.warn("{}", complaint));
    }

    /** Forgets those that are due and that the plan has no more use for. */
    void dropObsolete(Plan plan, long now) {
        if (!byTopic.isEmpty()) {
            Set<Topic> planned = Stream.concat(plan.writes().stream(), plan.removals().stream())
                    .flatMap(Topic::allOf)
                    .collect(toSet());
            byTopic.entrySet().removeIf(one -> now >= one.getValue().retryAt() && !planned.contains(one.getKey()));
        }
    }

    void clear() {
        byTopic.clear();
    }

    boolean isEmpty() {
        return byTopic.isEmpty();
    }

    long nextRetry() {
        return byTopic.values().stream().mapToLong(Setback::retryAt).min().orElse(Uptime.NEVER);
    }

    Stream<Problem> problems() {
        return byTopic.entrySet().stream()
                .filter(one -> one.getValue().isWorthReporting())
                .map(one -> problem(one.getKey(), one.getValue().failure()))
                .distinct();
    }

    private static Problem problem(Topic topic, ConsulFailure failure) {
        Problem problem = failure.problem();
        return new Problem(problem.reason(), topic.what() + " (" + topic.service() + "): " + problem.message());
    }
}
