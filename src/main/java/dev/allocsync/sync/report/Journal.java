package dev.allocsync.sync.report;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Comparators;
import dev.allocsync.model.Check;
import dev.allocsync.model.Entry;
import dev.allocsync.model.FailingCheck;
import dev.allocsync.model.Health;
import dev.allocsync.model.MaintenanceCheck;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import dev.allocsync.sync.Cause;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.decide.Assessment;
import dev.allocsync.sync.step.Step;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Collects what happens to one workload's instances, and tells it in few lines. Things that are alike share a line, and
 * the more keeps happening, the longer it waits before it tells again.
 */
final class Journal {
    private static final Duration SHORTEST_GAP = Duration.ofSeconds(1);
    private static final Duration LONGEST_GAP = Duration.ofSeconds(30);
    private static final int NAMES = 3;
    private static final int MOST_LINES = 8;

    private final Map<Topic, Line> lines = new LinkedHashMap<>(0);
    private Duration gap = Duration.ZERO;
    private long toldAt;

    /** @param verb also the reason of its Event */
    private record Topic(String verb, String service, String why) {}

    private static final class Line {
        private final Set<String> allocations = new LinkedHashSet<>();
        private int times;
        private String cause = "";

        void add(String allocation, String why) {
            allocations.add(allocation);
            times++;
            cause = cause.isEmpty() ? why : cause;
        }
    }

    void written(
            String allocation,
            Change change,
            Cause cause,
            @Nullable Declaration declaration,
            @Nullable Resolved desired) {
        Entry entry = change.entry();
        if (change instanceof Change.Register register) {
            note(
                    topicOf(register, cause),
                    allocation,
                    maintenanceOf(entry)
                            .filter(reason -> maintenanceOf(register.before()).isEmpty())
                            .orElse(""));
            if (register.before() == null) {
                noteFirstResults(allocation, register);
            }
        } else if (desired == null
                || desired.instances().stream()
                        .noneMatch(instance -> instance.id().equals(entry.id()))) {
            // The rest are old copies, whose move has been told.
            note(new Topic("Removed", entry.definition().name(), whyRemoved(declaration, desired)), allocation, "");
        }
    }

    /** A Pod that starts out unready is no news, and neither is a check that has not been probed yet, nor its first pass. */
    void assessed(Assessment earlier, Assessment after) {
        List<FailingCheck> before = earlier.failing();
        for (FailingCheck check : earlier.entries().isEmpty() ? List.<FailingCheck>of() : after.failing()) {
            if (!check.cause().isEmpty()
                    && before.stream()
                            .noneMatch(
                                    old -> check.continues(old) && !old.cause().isEmpty())) {
                note(failing(check.service(), check.check(), check.status()), check.allocation(), check.cause());
            }
        }
        for (FailingCheck old : before) {
            if (!old.cause().isEmpty()
                    && after.failing().stream().noneMatch(old::isSameCheck)
                    && after.entries().stream()
                            .anyMatch(entry -> entry.definition().name().equals(old.service()))) {
                note(
                        new Topic("Passing", old.service(), "check " + Text.quote(old.check()) + " no longer fails"),
                        old.allocation(),
                        "");
            }
        }
    }

    /** When what it has may be told. */
    long dueAt() {
        return lines.isEmpty() ? Step.NEVER : toldAt + gap.toNanos();
    }

    void tell(WorkloadKey workload, Step step) {
        if (lines.isEmpty()) {
            return;
        }
        boolean wasQuiet = step.now() - toldAt > 2 * LONGEST_GAP.toNanos();
        gap = wasQuiet || gap.isZero() ? SHORTEST_GAP : Comparators.min(gap.multipliedBy(2), LONGEST_GAP);
        toldAt = step.now();
        lines.entrySet().stream()
                .limit(MOST_LINES)
                .forEach(line -> step.emit(new Effect.News(
                        workload,
                        line.getKey().verb(),
                        line.getKey().verb().equals("Failing"),
                        words(line.getKey(), line.getValue()))));
        if (lines.size() > MOST_LINES) {
            int rest = lines.values().stream()
                    .skip(MOST_LINES)
                    .mapToInt(line -> line.times)
                    .sum();
            step.emit(new Effect.News(workload, "Changed", false, "And " + rest + " more changes of its instances"));
        }
        lines.clear();
    }

    /** A new instance is probed first, so it may fail from the start. */
    private void noteFirstResults(String allocation, Change.Register register) {
        for (Check check : register.instance().checks()) {
            Entry.CheckState state = register.entry().check(check.id());
            if (check.probe() instanceof Probe.Periodic
                    && state != null
                    && state.status() != Health.PASSING
                    && !state.output().isEmpty()) {
                note(
                        failing(register.entry().definition().name(), check.name(), state.status()),
                        allocation,
                        check.probe() instanceof Probe.Network ? FailingCheck.causeIn(state.output()) : "");
            }
        }
    }

    private static Topic failing(String service, String check, Health status) {
        return new Topic("Failing", service, "check " + Text.quote(check) + " is " + status.word());
    }

    /** The line that was added to last comes last, so that the end of the log is how things stand. */
    private void note(Topic topic, String allocation, String cause) {
        Line line = Objects.requireNonNullElseGet(lines.remove(topic), Line::new);
        lines.put(topic, line);
        line.add(allocation, cause);
    }

    private static Topic topicOf(Change.Register change, Cause cause) {
        String service = change.entry().definition().name();
        Entry before = change.before();
        if (change.isMove()) {
            return new Topic("Moved", service, "");
        }
        if (cause == Cause.DRIFT) {
            return new Topic("Repaired", service, before == null ? "Consul had lost it" : "Consul's copy differed");
        }
        boolean isDrained = maintenanceOf(change.entry()).isPresent();
        if (isDrained != maintenanceOf(before).isPresent()) {
            return new Topic(isDrained ? "Drained" : "Undrained", service, "");
        }
        return new Topic(before == null ? "Registered" : "Updated", service, "");
    }

    private static String whyRemoved(@Nullable Declaration declaration, @Nullable Resolved desired) {
        if (declaration != null && declaration.isOfOrphans()) {
            return "the workload does not exist";
        }
        if (declaration != null && declaration.version().deleting()) {
            return "the workload is being deleted";
        }
        return desired == null ? "the allocation is gone" : "the spec does not ask for it";
    }

    private static Optional<String> maintenanceOf(@Nullable Entry entry) {
        return Stream.ofNullable(entry)
                .flatMap(one -> one.checks().stream())
                .filter(check -> MaintenanceCheck.hasId(check.id()))
                .map(Entry.CheckState::output)
                .findAny();
    }

    private static String words(Topic topic, Line line) {
        int count = line.allocations.size();
        return Text.oneLine(
                topic.verb() + " " + topic.service() + ": " + count + (count == 1 ? " instance (" : " instances (")
                        + line.allocations.stream()
                                .limit(NAMES)
                                .map(name -> Text.cut(name, 100))
                                .collect(joining(", "))
                        + (count > NAMES ? " and " + (count - NAMES) + " more)" : ")")
                        + (line.times > count ? ", " + line.times + " times" : "")
                        + (topic.why().isEmpty() ? "" : ": " + topic.why())
                        + (line.cause.isEmpty() ? "" : ": " + Text.cut(line.cause, 256)));
    }
}
