package dev.allocsync.sync.write;

import static java.util.Objects.requireNonNullElse;

import com.google.common.primitives.Ints;
import dev.allocsync.sync.step.Step;
import dev.allocsync.threads.TokenBucket;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;

/** When the next batch of edits may start, and how large it may be. Health is not paced. */
final class Pacing {
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(1);

    /** The health of an allocation in a batch waits for its end, so a batch of many requests should be this quick. */
    private static final Duration QUICK = Duration.ofMillis(100);

    /**
     * A transaction costs much the same however little it holds. So after a burst of edits that came one by one, such a
     * batch follows the last only after this gap, in which more gather.
     */
    private static final Duration SMALL_BATCH_GAP = Duration.ofMillis(40);

    private static final int SMALL_BATCH_BURST = 11;

    private final Step step;

    /** By location, after edits that got no answer. */
    private final Map<String, Pause> pauses = new HashMap<>();

    /** By location. */
    private final Map<String, Size> sizes = new HashMap<>();

    private final NavigableSet<Long> resumptions = new TreeSet<>();

    private final TokenBucket smallBatches = new TokenBucket(SMALL_BATCH_BURST, SMALL_BATCH_GAP);

    private record Pause(int failures, long until) {}

    /** @param at when the last batch began or ended */
    private record Size(int room, long at) {}

    Pacing(Step step) {
        this.step = step;
    }

    boolean isPaused(String location) {
        Pause pause = pauses.get(location);
        return pause != null && step.now() < pause.until();
    }

    boolean mustGather() {
        return step.now() < smallBatches.readyAt();
    }

    /** Where each change is a request, batches start small, and grow while one follows the other quickly. */
    int roomAt(String location, int most) {
        Size size = sizes.get(location);
        return size != null && size.at() == step.now() ? Ints.constrainToRange(size.room(), 1, most) : 1;
    }

    long nextResumption() {
        return requireNonNullElse(resumptions.higher(step.now()), Step.NEVER);
    }

    void gather() {
        resumeAt(smallBatches.readyAt());
    }

    void startedRequests(String location, int room) {
        sizes.put(location, new Size(room, step.now()));
    }

    /** @param isWellFilled which shows that more is waiting */
    void startedTransaction(boolean isWellFilled) {
        if (isWellFilled) {
            smallBatches.fill(step.now());
        } else {
            smallBatches.take(step.now());
        }
    }

    void ended(String location, boolean metOutage) {
        sizes.computeIfPresent(
                location,
                (same, size) -> new Size(
                        step.now() - size.at() < QUICK.toNanos() ? size.room() * 2 : size.room() / 2, step.now()));
        Pause before = pauses.getOrDefault(location, new Pause(0, 0));
        if (metOutage) {
            long until = step.retryAfter(before.failures() + 1, LONGEST_PAUSE);
            pauses.put(location, new Pause(before.failures() + 1, until));
            resumeAt(until);
        } else {
            pauses.compute(location, (same, old) -> step.now() < before.until() ? new Pause(0, before.until()) : null);
        }
    }

    void forget(String location) {
        pauses.remove(location);
        sizes.remove(location);
    }

    private void resumeAt(long time) {
        resumptions.headSet(step.now(), true).clear();
        resumptions.add(time);
    }
}
