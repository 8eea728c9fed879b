package dev.allocsync.sync.observed;

import static java.util.Objects.requireNonNull;

import dev.allocsync.sync.step.Step;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** When one location is next read, whole or for its health alone. It has one read under way at most. */
final class ReadTimes {
    /** A read that seems to take longer may have met a pause of this process, and writes in doubt wait for the next. */
    private static final long LONGEST_REST = Duration.ofMillis(500).toNanos();

    private @Nullable OpenRead open;
    private long readAt;
    private long healthReadAt = Step.NEVER;
    private long lastStart;

    /** Reads leave Consul some rest: none starts before this. */
    private long restUntil;

    private long healthRestUntil;
    private long watchRestUntil;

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

    void readForWatch() {
        readWhenRested(watchRestUntil);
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

    /** Quick reads take half of the time at most, and those of health or for a watch a fifth, however much flaps. */
    void succeeded(OpenRead read, long now) {
        long rest = Math.min(now - read.start(), LONGEST_REST);
        if (!read.isWhole()) {
            healthRestUntil = now + 4 * rest;
            return;
        }
        lastStart = read.start();
        restUntil = now + rest;
        watchRestUntil = now + 4 * rest;
        if (read.start() < secondLookAt) {
            readBy(secondLookAt);
        }
    }
}
