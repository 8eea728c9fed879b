package dev.allocsync.sync.report;

import static com.google.common.base.Verify.verify;
import static java.util.Comparator.comparing;

import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import com.google.common.collect.TreeMultiset;
import com.google.common.primitives.Ints;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Availability;
import dev.allocsync.model.Entry;
import dev.allocsync.model.FailingCheck;
import dev.allocsync.model.Health;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Problem;
import dev.allocsync.sync.SyncStatus;
import dev.allocsync.sync.decide.Assessment;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The sum of one workload's assessments, kept up to date one allocation at a time. */
final class Tally {

    /** As the spec lists them, or else by name, so that a status reads the same after a restart. */
    private static final Comparator<Allocation> ORDER = Comparator.<Allocation>comparingInt(
                    allocation -> allocation.origin() instanceof Origin.Listed listed ? listed.index() : 0)
            .thenComparing(Allocation::name);

    /** By allocation. Every other field is a sum of these. */
    private final Map<String, Assessment> assessments = new HashMap<>();

    private final NavigableMap<String, WorkloadStatus.ServiceCounts> services = new TreeMap<>();
    private final NavigableMap<String, Availability> availability = new TreeMap<>();
    private final NavigableMap<String, Availability> down = new TreeMap<>();
    private final int[] instances = new int[Health.values().length];
    private final NavigableMap<Allocation, Assessment> failing = new TreeMap<>(ORDER);
    private final NavigableMap<Allocation, Assessment> troubled = new TreeMap<>(ORDER);
    private final NavigableMap<Allocation, String> doubts = new TreeMap<>(ORDER);
    private final NavigableMap<Allocation, String> unstarted = new TreeMap<>(ORDER);
    private final NavigableMap<Allocation, String> drained = new TreeMap<>(ORDER);
    private final Multiset<FailingCheck> failingChecks = TreeMultiset.create(comparing(FailingCheck::since)
            .thenComparing(FailingCheck::allocation)
            .thenComparing(FailingCheck::service)
            .thenComparing(FailingCheck::check)
            .thenComparing(FailingCheck::status)
            .thenComparing(FailingCheck::cause));
    private final Map<String, String> gatesToOpen = new HashMap<>();

    private int allocations;
    private int checks;
    private int failures;

    Assessment of(String allocation) {
        return assessments.getOrDefault(allocation, Assessment.NOTHING);
    }

    void set(String allocation, Assessment assessment) {
        count(of(allocation), -1);
        assessments.put(allocation, assessment);
        count(assessment, 1);
    }

    void forget(String allocation) {
        count(of(allocation), -1);
        assessments.remove(allocation);
    }

    void checkInvariants(Set<String> known) {
        Tally afresh = new Tally();
        assessments.forEach(afresh::set);
        verify(known.containsAll(assessments.keySet()), "a forgotten allocation still counts");
        verify(sums().equals(afresh.sums()), "the sums are %s, and not %s", sums(), afresh.sums());
    }

    int allocations() {
        return allocations;
    }

    Set<String> serviceNames() {
        return Collections.unmodifiableSet(services.keySet());
    }

    SyncStatus.Counts counts() {
        SortedMap<String, Availability> shown = new TreeMap<>();
        Stream.of(availability, down)
                .flatMap(all -> all.entrySet().stream().limit(SyncStatus.MAX_SERVICES))
                .forEach(one -> shown.put(one.getKey(), one.getValue()));
        return new SyncStatus.Counts(
                Maps.toMap(List.of(Health.values()), health -> instances[rank(health)]),
                checks,
                services.values().stream().limit(SyncStatus.MAX_SERVICES).toList(),
                shown);
    }

    boolean hasProblems() {
        return !troubled.isEmpty();
    }

    Stream<Problem> problems() {
        return troubled.values().stream()
                .flatMap(assessment -> assessment.problems().stream())
                .limit(SyncStatus.MAX_PROBLEMS);
    }

    String failure() {
        return failing.isEmpty()
                ? ""
                : failing.firstEntry().getValue().firstFailure()
                        + (failures > 1 ? ", and " + (failures - 1) + " more" : "");
    }

    List<FailingCheck> oldestFailing() {
        return failingChecks.stream().limit(WorkloadStatus.MAX_FAILING).toList();
    }

    String maintenance() {
        return drained.isEmpty()
                ? ""
                : drained.firstEntry().getValue()
                        + (drained.size() > 1 ? ", and so are " + (drained.size() - 1) + " more" : "");
    }

    /** @param hasProblems whether something keeps the workload from being registered */
    String doubt(boolean hasProblems) {
        if (services.isEmpty() && failures == 0 && hasProblems) {
            return "nothing is registered";
        }
        return (doubts.isEmpty() && failures == 0 ? unstarted : doubts)
                .values().stream().findFirst().orElse("");
    }

    Map<String, String> gatesToOpen() {
        return Map.copyOf(gatesToOpen);
    }

    private List<?> sums() {
        return List.of(
                services,
                availability,
                down,
                Ints.asList(instances),
                failing,
                troubled,
                doubts,
                unstarted,
                drained,
                failingChecks,
                gatesToOpen,
                allocations,
                checks,
                failures);
    }

    /** @param sign 1 to add it, -1 to take it away */
    private void count(Assessment assessment, int sign) {
        Set<String> seen = new HashSet<>();
        for (Entry entry : assessment.entries()) {
            String name = entry.definition().name();
            Health health = entry.health();
            instances[rank(health)] += sign;
            checks += sign * entry.checks().size();
            WorkloadStatus.ServiceCounts share = new WorkloadStatus.ServiceCounts(
                    name,
                    seen.add(name) ? sign : 0,
                    sign,
                    health == Health.PASSING ? sign : 0,
                    sign * entry.checks().size());
            services.merge(name, share, Tally::sum);
            count(name, Availability.of(health, entry.isDrained()).times(sign));
        }
        Allocation allocation = assessment.allocation();
        if (allocation == null) {

            return;
        }
        allocations += sign;
        assessment.failing().forEach(check -> failingChecks.setCount(check, failingChecks.count(check) + sign));
        file(drained, !assessment.maintenance().isEmpty(), allocation, assessment.maintenance(), sign);
        failures += sign * assessment.failures();
        file(failing, assessment.failures() > 0, allocation, assessment, sign);
        file(troubled, !assessment.problems().isEmpty(), allocation, assessment, sign);
        file(doubts, !assessment.doubt().isEmpty(), allocation, assessment.doubt(), sign);
        file(unstarted, !assessment.unstarted().isEmpty(), allocation, assessment.unstarted(), sign);
        String gated = allocation.origin().gatedPod();
        file(gatesToOpen, assessment.isAdmitted() && !gated.isEmpty(), allocation.name(), gated, sign);
    }

    private void count(String service, Availability change) {
        Availability sum = availability.getOrDefault(service, Availability.NONE).plus(change);
        availability.compute(service, (same, old) -> sum.equals(Availability.NONE) ? null : sum);
        down.compute(service, (same, old) -> sum.isDown() ? sum : null);
    }

    private static <K, V> void file(Map<K, V> map, boolean applies, K key, V value, int sign) {
        if (applies) {
            map.compute(key, (same, old) -> sign > 0 ? value : null);
        }
    }

    private static WorkloadStatus.@Nullable ServiceCounts sum(
            WorkloadStatus.ServiceCounts one, WorkloadStatus.ServiceCounts other) {
        int total = one.instances() + other.instances();
        return total == 0
                ? null
                : new WorkloadStatus.ServiceCounts(
                        one.name(),
                        one.allocations() + other.allocations(),
                        total,
                        one.passing() + other.passing(),
                        one.checks() + other.checks());
    }

    @SuppressWarnings("EnumOrdinal") // The array lives no longer than the enum's order.
    private static int rank(Health health) {
        return health.ordinal();
    }
}
