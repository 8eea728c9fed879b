package dev.allocsync.sync.install;

import com.google.common.collect.Comparators;
import dev.allocsync.sync.step.Step;
import java.time.Duration;

/**
 * Measures for how long a claim or a question has stood without an answer. Only time in which we kept reading Consul
 * counts, since the other side could not have answered while Consul was away.
 */
final class AnswerTimer {
    private final Step step;
    private long since = Step.NEVER;

    AnswerTimer(Step step) {
        this.step = step;
    }

    /**
     * Notes that a read has found it standing, and tells whether it has done so for that long.
     *
     * @param dueAt when that read should have begun
     */
    boolean hasLasted(Duration time, long dueAt) {
        Duration tolerance = Comparators.max(step.settings().poll(), Duration.ofSeconds(1));
        since = step.now() - dueAt > tolerance.toNanos() ? step.now() : Math.min(since, step.now());
        return step.now() - since >= time.toNanos();
    }

    void reset() {
        since = Step.NEVER;
    }
}
