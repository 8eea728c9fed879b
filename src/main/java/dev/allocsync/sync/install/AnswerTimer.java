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
     * A read has found it standing.
     *
     * @param dueAt when that read should have begun
     */
    void foundStanding(long dueAt) {
        Duration tolerance = Comparators.max(step.settings().poll(), Duration.ofSeconds(1));
        since = step.now() - dueAt > tolerance.toNanos() ? step.now() : Math.min(since, step.now());
    }

    boolean hasLasted(Duration time) {
        return step.now() - since >= time.toNanos();
    }

    void reset() {
        since = Step.NEVER;
    }
}
