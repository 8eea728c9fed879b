package dev.allocsync.sync.write;

import static com.google.common.base.Verify.verify;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Maps;
import com.google.common.collect.SetMultimap;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.model.Problem;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.SyncStatus;
import dev.allocsync.sync.decide.WriteTopic;
import dev.allocsync.sync.step.Step;
import dev.allocsync.threads.Backoff;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.slf4j.event.Level;

/** The writes of one workload that failed, and when each may be tried again. Allocations go by their names here. */
public final class WriteBackoff {
    private static final int MOST_LOGGED = 100;

    private final Step step;
    private final WorkloadKey workload;

    /** A failure is kept for as long as some allocation has such a write to make. */
    private final Map<WriteTopic, Failure> failures = new LinkedHashMap<>(0);

    // Which allocations have such a write to make, in both directions.
    private final SetMultimap<WriteTopic, String> waiting = LinkedHashMultimap.create(0, 0);
    private final SetMultimap<String, WriteTopic> topics = LinkedHashMultimap.create(0, 0);

    /** Since the last tidying, so that a batch that fails as a whole gets one line. */
    private final Set<Problem> logged = new HashSet<>(0);

    /** @param retryAt {@link Step#NEVER} once it is due */
    private record Failure(ConsulFailure cause, int count, long retryAt) {
        boolean isDue() {
            return retryAt == Step.NEVER;
        }

        /** Being out of step once is what drift looks like, and mends itself. */
        boolean isWorthReporting() {
            return cause.kind() != ConsulFailure.Kind.OUT_OF_STEP || count > 1;
        }
    }

    public WriteBackoff(Step step, WorkloadKey workload) {
        this.step = step;
        this.workload = workload;
    }

    public boolean isEmpty() {
        return failures.isEmpty();
    }

    /** Each with whether it may be tried again. */
    public Map<WriteTopic, Boolean> failedWrites() {
        return isEmpty() ? Map.of() : Collections.unmodifiableMap(Maps.transformValues(failures, Failure::isDue));
    }

    public List<Problem> problems() {
        return failures.entrySet().stream()
                .filter(one -> one.getValue().isWorthReporting())
                .limit(SyncStatus.MAX_PROBLEMS)
                .map(one -> problem(one.getKey(), one.getValue().cause()))
                .toList();
    }

    public Set<WriteTopic> awaitedBy(String allocation) {
        return Collections.unmodifiableSet(topics.get(allocation));
    }

    public long nextRetry() {
        return failures.values().stream().mapToLong(Failure::retryAt).min().orElse(Step.NEVER);
    }

    /** Says anew which failures the allocation's writes fall under. */
    public void await(String allocation, List<WriteTopic> failed) {
        if (topics.containsKey(allocation)) {
            topics.removeAll(allocation).forEach(topic -> waiting.remove(topic, allocation));
        }

        for (WriteTopic topic : failed) {
            topics.put(allocation, topic);
            waiting.put(topic, allocation);
        }
    }

    /** Returns whether the same write of other instances must wait from now on. */
    public boolean failed(WriteTopic write, ConsulFailure cause) {
        WriteTopic topic = write;
        // A denial would meet its like as well. The rest may be due to this instance, or to its location alone.
        if (cause.kind() == ConsulFailure.Kind.DENIED) {
            // Why this instance failed before is no longer the cause.
            forget(write);
            topic = write.forAllInstances();
        }
        Failure before = failures.get(topic);
        if (before != null && !before.isDue()) {
            return false;
        }
        int count = before == null ? 1 : before.count() + 1;
        failures.put(topic, new Failure(cause, count, step.retryAfter(count, Backoff.LONGEST)));
        if (Backoff.isWorthLogging(count) && failures.size() <= MOST_LOGGED && logged.add(problem(topic, cause))) {
            step.log(Level.WARN, workload, problem(topic, cause).message());
        }
        return !topic.equals(write);
    }

    /** Returns the allocations that need wait no longer. */
    public List<String> succeeded(WriteTopic write) {
        List<String> released = new ArrayList<>(0);
        for (WriteTopic topic : isEmpty() ? List.<WriteTopic>of() : write.withItsLike()) {
            Failure failure = failures.get(topic);
            // One that failed in the same batch is not due, and stands.
            if (failure != null && failure.isDue()) {
                released.addAll(forget(topic));
            }
        }
        return released;
    }

    /** Lets the writes that are due by then be tried again, and returns their allocations. */
    public List<String> retryDue(long time) {
        List<String> due = new ArrayList<>(0);
        for (Map.Entry<WriteTopic, Failure> one : failures.entrySet()) {
            Failure failure = one.getValue();
            if (!failure.isDue() && failure.retryAt() <= time) {
                one.setValue(new Failure(failure.cause(), failure.count(), Step.NEVER));
                due.addAll(waiting.get(one.getKey()));
            }
        }
        return due;
    }

    /** Forgets the failures that no allocation waits on. */
    public void tidy() {
        logged.clear();
        failures.keySet().retainAll(waiting.keySet());
    }

    /** Forgets every failure, and returns the allocations that waited on one. */
    public List<String> clear() {
        List<String> released = List.copyOf(topics.keySet());
        failures.clear();
        waiting.clear();
        topics.clear();
        return released;
    }

    public void checkInvariants() {
        verify(failures.keySet().containsAll(waiting.keySet()), "an allocation waits on a failure that is forgotten");
        verify(
                waiting.entries().stream().allMatch(one -> topics.containsEntry(one.getValue(), one.getKey())),
                "the two indexes of who waits differ");
    }

    /** Returns the allocations that waited on it. */
    private Set<String> forget(WriteTopic topic) {
        failures.remove(topic);
        return waiting.removeAll(topic);
    }

    private static Problem problem(WriteTopic topic, ConsulFailure failure) {
        Problem problem = failure.problem();
        return new Problem(problem.reason(), topic.what() + " (" + topic.service() + "): " + problem.message());
    }
}
