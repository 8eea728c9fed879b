package dev.allocsync.controller.restart;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNullElse;

import dev.allocsync.model.Origin;
import dev.allocsync.model.Reading;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.concurrent.ConcurrentSkipListSet;
import org.jspecify.annotations.Nullable;

/**
 * Tells which of a workload's allocations have been ill for long enough. It does no I/O, and is safe on any thread: its
 * lock is held for one allocation's checks at a time.
 */
final class RestartRule {
    private final InstantSource clock;
    private final Map<String, List<CheckState>> byAllocation = new HashMap<>();

    /** Of each allocation that awaits a restart, the check that is due first. It is read without the lock. */
    private final NavigableSet<CheckState> queue = new ConcurrentSkipListSet<>(
            comparing((CheckState check) -> check.dueAt().orElseThrow())
                    .thenComparing(check -> check.reading().allocation().name()));

    /** @param reported whether this illness has had its restart */
    private record CheckState(
            Reading reading, Instant firstSeen, @Nullable Instant illSince, boolean reported) {
        Optional<Instant> dueAt() {
            Instant started = reading.allocation().origin() instanceof Origin.Pod pod ? pod.startedAt() : firstSeen;
            if (illSince == null || started == null) {
                return Optional.empty();
            }
            Instant counted = Collections.max(
                    List.of(illSince, started.plus(reading.rule().grace()), firstSeen.plus(reading.blindFor())));
            return Optional.of(counted.plus(reading.rule().after()));
        }

        boolean isDue(Instant now) {
            return dueAt().filter(due -> !due.isAfter(now)).isPresent();
        }

        CheckState after(Reading next, Instant now) {
            return next.isIll()
                    ? new CheckState(
                            next,
                            firstSeen,
                            requireNonNullElse(illSince, now),
                            reported && hasSameRights(reading, next))
                    : new CheckState(next, firstSeen, null, false);
        }
    }

    RestartRule(InstantSource clock) {
        this.clock = clock;
    }

    /**
     * Takes every check of the allocation that has a rule. One that is missing is forgotten.
     *
     * @return whether the allocation now awaits a restart that it did not await in this form before
     */
    synchronized boolean observe(String allocation, List<Reading> readings) {
        Instant now = clock.instant();
        Map<String, CheckState> known = new HashMap<>();
        checksOf(allocation).forEach(check -> known.put(keyOf(check.reading()), check));
        return replace(
                allocation,
                readings.stream()
                        .map(reading -> known.getOrDefault(keyOf(reading), new CheckState(reading, now, null, false))
                                .after(reading, now))
                        .toList());
    }

    /** A Pod that returns under its name and address has the same check IDs, and is armed afresh. */
    private static String keyOf(Reading reading) {
        return reading.check().id() + (reading.allocation().origin() instanceof Origin.Pod pod ? " " + pod.uid() : "");
    }

    /** A Pod that was spared for want of consent or a controller is due again once it has them. */
    private static boolean hasSameRights(Reading before, Reading now) {
        return !(before.allocation().origin() instanceof Origin.Pod old
                        && now.allocation().origin() instanceof Origin.Pod pod)
                || (old.consents().equals(pod.consents()) && old.replaceable() == pod.replaceable());
    }

    /** One reading for each allocation that is due for a restart, the longest overdue first. */
    List<Reading> due() {
        Instant now = clock.instant();
        return queue.stream()
                .takeWhile(check -> check.isDue(now))
                .map(CheckState::reading)
                .toList();
    }

    synchronized boolean isDue(Reading reading) {
        return firstDue(checksOf(reading.allocation().name()))
                .filter(check -> check.reading().equals(reading) && check.isDue(clock.instant()))
                .isPresent();
    }

    /** Zero if an allocation is due now; empty if none will be until the readings change. */
    Optional<Duration> untilDue() {
        Instant now = clock.instant();
        return queue.stream()
                .findFirst()
                .flatMap(CheckState::dueAt)
                .map(due -> due.isAfter(now) ? Duration.between(now, due) : Duration.ZERO);
    }

    /** The allocation is not due again until this check has had a break from its illness. */
    synchronized void reported(Reading reading) {
        String allocation = reading.allocation().name();
        replace(
                allocation,
                checksOf(allocation).stream()
                        .map(check -> check.illSince() != null
                                        && keyOf(check.reading()).equals(keyOf(reading))
                                ? new CheckState(check.reading(), check.firstSeen(), check.illSince(), true)
                                : check)
                        .toList());
    }

    private List<CheckState> checksOf(String allocation) {
        return byAllocation.getOrDefault(allocation, List.of());
    }

    private boolean replace(String allocation, List<CheckState> checks) {
        Optional<CheckState> before = firstDue(checksOf(allocation));
        Optional<CheckState> after = firstDue(checks);
        if (checks.isEmpty()) {
            byAllocation.remove(allocation);
        } else {
            byAllocation.put(allocation, checks);
        }
        if (after.equals(before)) {
            return false;
        }
        before.ifPresent(queue::remove);
        after.ifPresent(queue::add);
        return after.isPresent();
    }

    /** Empty too if the allocation has had its restart. */
    private static Optional<CheckState> firstDue(List<CheckState> checks) {
        return checks.stream().anyMatch(CheckState::reported)
                ? Optional.empty()
                : checks.stream()
                        .filter(check -> check.dueAt().isPresent())
                        .min(comparing(check -> check.dueAt().orElseThrow()));
    }
}
