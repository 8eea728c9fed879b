package dev.allocsync.sync.observed;

import static java.util.Objects.requireNonNull;

import dev.allocsync.sync.step.Step;
import org.jspecify.annotations.Nullable;

/** When one location is next read, whole or for its health alone. It has one read under way at most. */
final class ReadTimes {
    private @Nullable OpenRead open;
    private long readAt;
    private long healthReadAt = Step.NEVER;
    private long lastStart;

    /** Reads leave Consul some rest: none starts before this. */
    private long restUntil;

    private long healthRestUntil;

    /** A read that begins before this is followed by another. */
    private long secondLookAt;

    boolean isOpen() {
        return open != null;
    }

    long dueAt() {
        return readAt;
    }

    long healthDueAt() {
        return healthReadAt;
    }

    long lastStart() {
        return lastStart;
    }

    /** Also if it was due earlier. */
    void readAt(long time) {
        readAt = time;
    }

    void readBy(long time) {
        readAt = Math.min(readAt, time);
    }

    void readWhenRested(long earliest) {
        readBy(Math.max(earliest, restUntil));
    }

    void readSoon() {
        readWhenRested(0);
    }

    void readHealthSoon() {
        healthReadAt = healthRestUntil;
    }

    void readHealthBy(long time) {
        healthReadAt = Math.min(healthReadAt, time);
    }

    void lookAgainAt(long time) {
        secondLookAt = time;
    }

    void open(OpenRead read) {
        open = read;
        readAt = read.isWhole() ? Step.NEVER : readAt;
        healthReadAt = Step.NEVER;
    }

    OpenRead close() {
        OpenRead read = requireNonNull(open);
        open = null;
        return read;
    }

    /** Whole reads take half of the time at most, and reads of health a fifth, however much flaps. */
    void succeeded(OpenRead read, long now) {
        long took = now - read.start();
        if (!read.isWhole()) {
            healthRestUntil = now + 4 * took;
            return;
        }
        lastStart = read.start();
        restUntil = now + took;
        if (read.start() < secondLookAt) {
            readBy(secondLookAt);
        }
    }
}
