package dev.allocsync.controller.restart;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.allocsync.model.Origin;
import dev.allocsync.model.Reading;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tells which of a workload's checks have been ill for long enough. It does no I/O, and is safe on any thread. */
public final class RestartRule {
    private final InstantSource clock;
    private Map<Key, Course> courses = Map.of();

    /** A Pod that returns under its name and address has the same check IDs, and is armed afresh. */
    private record Key(String checkId, String podUid) {
        static Key of(Reading reading) {
            return new Key(
                    reading.check().id(), reading.allocation().origin() instanceof Origin.Pod pod ? pod.uid() : "");
        }
    }

    /** @param reported whether this illness has had its restart */
    private record Course(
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
    }

    public RestartRule(InstantSource clock) {
        this.clock = clock;
    }

    /** Takes every check that has a rule. One that is missing is forgotten. */
    public synchronized void observe(List<Reading> readings) {
        Instant now = clock.instant();
        Map<Key, Course> next = new LinkedHashMap<>();
        for (Reading reading : readings) {
            Course known = courses.getOrDefault(Key.of(reading), new Course(reading, now, null, false));
            next.put(
                    Key.of(reading),
                    reading.isIll()
                            ? new Course(
                                    reading,
                                    known.firstSeen(),
                                    requireNonNullElse(known.illSince(), now),
                                    known.reported() && hasSameRights(known.reading(), reading))
                            : new Course(reading, known.firstSeen(), null, false));
        }
        courses = next;
    }

    /** A Pod that was spared for want of consent or a controller is due again once it has them. */
    private static boolean hasSameRights(Reading before, Reading now) {
        return !(before.allocation().origin() instanceof Origin.Pod old
                        && now.allocation().origin() instanceof Origin.Pod pod)
                || (old.consents().equals(pod.consents()) && old.replaceable() == pod.replaceable());
    }

    public synchronized boolean isAnyIll() {
        return courses.values().stream().anyMatch(course -> course.illSince() != null && !course.reported());
    }

    /** One reading for each allocation that is due for a restart, the longest overdue first. */
    public synchronized List<Reading> due() {
        Instant now = clock.instant();
        Set<String> taken = new HashSet<>();
        return unreported()
                .filter(course ->
                        course.dueAt().filter(due -> !due.isAfter(now)).isPresent())
                .sorted(comparing(course -> course.dueAt().orElseThrow()))
                .map(Course::reading)
                .filter(reading -> taken.add(reading.allocation().name()))
                .toList();
    }

    /** Zero if an allocation is due now; empty if none will be until the readings change. */
    public synchronized Optional<Duration> untilDue() {
        Instant now = clock.instant();
        return unreported()
                .flatMap(course -> course.dueAt().stream())
                .min(Instant::compareTo)
                .map(due -> due.isAfter(now) ? Duration.between(now, due) : Duration.ZERO);
    }

    /** The courses of allocations that have not had their restart. */
    private Stream<Course> unreported() {
        Set<String> reported = courses.values().stream()
                .filter(Course::reported)
                .map(course -> course.reading().allocation().name())
                .collect(toSet());
        return courses.values().stream()
                .filter(course ->
                        !reported.contains(course.reading().allocation().name()));
    }

    /** The allocation is not due again until this check has had a break from its illness. */
    public synchronized void reported(Reading reading) {
        Course known = courses.get(Key.of(reading));
        if (known != null && known.illSince() != null) {
            courses.put(Key.of(reading), new Course(known.reading(), known.firstSeen(), known.illSince(), true));
        }
    }
}
