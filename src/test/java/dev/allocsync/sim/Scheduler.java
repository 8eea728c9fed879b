package dev.allocsync.sim;

import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;

/** The virtual clock, and the one source of chance. Events at the same time run in the order of their scheduling. */
final class Scheduler {
    final Random random;
    private final Queue<Event> events =
            new PriorityQueue<>(Comparator.comparingLong(Event::time).thenComparingLong(Event::order));
    private long now = 1;
    private long scheduled;

    private record Event(long time, long order, Runnable action) {}

    Scheduler(long seed) {
        // Neighbouring seeds would start Random off alike.
        random = new Random(new SplittableRandom(seed).nextLong());
    }

    static long millis(long millis) {
        return TimeUnit.MILLISECONDS.toNanos(millis);
    }

    long now() {
        return now;
    }

    long between(long fewestMillis, long mostMillis) {
        return random.nextLong(millis(fewestMillis), millis(mostMillis));
    }

    boolean oneIn(int times) {
        return random.nextInt(times) == 0;
    }

    <T> T oneOf(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    void after(long delay, Runnable action) {
        events.add(new Event(now + Math.max(0, delay), scheduled++, action));
    }

    void runFor(long time) {
        long end = now + time;
        while (!events.isEmpty() && events.peek().time() <= end) {
            Event next = events.remove();
            now = next.time();
            next.action().run();
        }
        now = end;
    }
}
