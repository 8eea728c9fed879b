package dev.allocsync.sync;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.SetMultimap;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Problem;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import dev.allocsync.threads.Backoff;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/** The writes of one workload that failed, and when each may be tried again. Alike writes share their fate. */
final class WriteBackoff {
    private static final int MOST_LOGGED = 100;

    /** Since the last tidying, so that a batch that fails as a whole gets one line. */
    private final Set<Problem> logged = new HashSet<>();

    private final Map<Topic, Failure> byTopic = new LinkedHashMap<>();
    private final SetMultimap<AllocationState, Topic> topics = LinkedHashMultimap.create(0, 0);

    /**
     * @param what the field of a registration, else the kind of change
     * @param instance an ID, or empty for all
     * @param member the name of the one that it goes to, since each may refuse for reasons of its own; else empty
     */
    private record Topic(String what, String service, String instance, String member) {
        static Topic of(Instance instance, @Nullable LocationState location) {
            return new Topic(instance.field(), instance.definition().name(), instance.id(), memberAt(location));
        }

        static Topic of(Change change, LocationState location) {
            Entry entry = change.entry();
            return change instanceof Change.Register register
                    ? of(register.instance(), location)
                    : new Topic(
                            change instanceof Change.SetHealth ? "health" : "removal",
                            entry.definition().name(),
                            entry.id(),
                            memberAt(location));
        }

        Topic forAll() {
            return new Topic(what, service, "", member);
        }

        private static String memberAt(@Nullable LocationState location) {
            return location == null || location.member == null ? "" : location.name;
        }
    }

    /** It is kept for as long as some allocation has such a write to make. */
    private static final class Failure {
        final Set<AllocationState> waiting = new LinkedHashSet<>();
        ConsulFailure cause;
        int count;
        boolean isDue = true;
        long retryAt;

        Failure(ConsulFailure cause) {
            this.cause = cause;
        }

        /** Being out of step once is what drift looks like, and mends itself. */
        boolean isWorthReporting() {
            return cause.kind() != ConsulFailure.Kind.OUT_OF_STEP || count > 1;
        }
    }

    /** Call it before the allocation is planned again, which says anew what it waits for. */
    void release(AllocationState allocation) {
        for (Topic topic : topics.isEmpty() ? Set.<Topic>of() : topics.removeAll(allocation)) {
            Optional.ofNullable(byTopic.get(topic)).ifPresent(failure -> failure.waiting.remove(allocation));
        }
    }

    /** @param location null for a catalog node that has yet to be chosen */
    boolean blocks(AllocationState allocation, Instance instance, @Nullable LocationState location) {
        return !byTopic.isEmpty() && blocks(allocation, Topic.of(instance, location));
    }

    boolean blocks(AllocationState allocation, Change change, LocationState location) {
        return !byTopic.isEmpty() && blocks(allocation, Topic.of(change, location));
    }

    void failed(WorkloadKey workload, Change change, LocationState location, ConsulFailure cause, Step step) {
        // A denial would meet its like as well. The rest may be due to this instance, or to its location alone.
        Topic topic = Topic.of(change, location);
        if (cause.kind() == ConsulFailure.Kind.DENIED) {
            // Why this instance failed before is no longer the cause.
            byTopic.remove(topic);
            topic = topic.forAll();
        }
        Failure failure = byTopic.computeIfAbsent(topic, unused -> new Failure(cause));
        if (!failure.isDue) {
            return;
        }
        failure.cause = cause;
        failure.isDue = false;
        failure.retryAt = step.retryAfter(++failure.count, Backoff.LONGEST);
        if (Backoff.isWorthLogging(failure.count)
                && byTopic.size() <= MOST_LOGGED
                && logged.add(problem(topic, cause))) {
            step.log(Level.WARN, workload, problem(topic, cause).message());
        }
    }

    /** Returns the allocations that need wait no longer. */
    List<AllocationState> succeeded(Change change, LocationState location) {
        if (byTopic.isEmpty()) {
            return List.of();
        }
        // One that failed in the same batch is not due, and stands.
        return Stream.of(Topic.of(change, location), Topic.of(change, location).forAll())
                .filter(topic -> byTopic.containsKey(topic) && byTopic.get(topic).isDue)
                .flatMap(topic -> requireNonNull(byTopic.remove(topic)).waiting.stream())
                .toList();
    }

    /** Lets the writes that are due by then be tried again, and returns their allocations. */
    List<AllocationState> takeDue(long time) {
        List<AllocationState> due = new ArrayList<>();
        for (Failure failure : byTopic.values()) {
            if (!failure.isDue && failure.retryAt <= time) {
                failure.isDue = true;
                due.addAll(failure.waiting);
            }
        }
        return due;
    }

    /** Forgets the failures that no allocation waits on, and returns when the next of the others is due. */
    long tidy() {
        logged.clear();
        byTopic.values().removeIf(failure -> failure.waiting.isEmpty());
        long next = Step.NEVER;
        for (Failure failure : byTopic.values()) {
            next = failure.isDue ? next : Math.min(next, failure.retryAt);
        }
        return next;
    }

    /** Forgets every failure, and returns the allocations that waited on one. */
    List<AllocationState> clear() {
        List<AllocationState> waiting = List.copyOf(topics.keySet());
        byTopic.clear();
        topics.clear();
        return waiting;
    }

    boolean isEmpty() {
        return byTopic.isEmpty();
    }

    Stream<Problem> problems() {
        return byTopic.entrySet().stream()
                .filter(one -> one.getValue().isWorthReporting())
                .limit(Tally.MAX_PROBLEMS)
                .map(one -> problem(one.getKey(), one.getValue().cause));
    }

    private boolean blocks(AllocationState allocation, Topic own) {
        boolean blocks = false;
        for (Topic topic : List.of(own, own.forAll())) {
            Failure failure = byTopic.get(topic);
            if (failure != null) {
                failure.waiting.add(allocation);
                topics.put(allocation, topic);
                blocks |= !failure.isDue;
            }
        }
        return blocks;
    }

    private static Problem problem(Topic topic, ConsulFailure failure) {
        Problem problem = failure.problem();
        return new Problem(problem.reason(), topic.what() + " (" + topic.service() + "): " + problem.message());
    }
}
