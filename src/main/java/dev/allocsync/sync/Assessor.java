package dev.allocsync.sync;

import com.google.common.collect.Collections2;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Check;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Problem;
import dev.allocsync.model.ReadinessCheck;
import dev.allocsync.model.Reading;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Text;
import dev.allocsync.model.Verdict;
import dev.allocsync.plan.Observed;
import dev.allocsync.plan.Plan;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Judges the health of one allocation's entries. */
final class Assessor {
    private final Map<String, Entry> byId = new LinkedHashMap<>();
    private final Map<String, Verdict> verdicts;
    private final boolean consulProbes;
    private int failures;
    private Supplier<String> firstFailure = Assessment.NOTHING.firstFailure();
    private String doubt = "";
    private String unstarted = "";

    /** @param consulProbes whether Consul keeps up the checks that the operator does not probe */
    Assessor(Observed observed, boolean consulProbes) {
        for (Entry entry : observed.entries()) {
            if (entry.isOwnedBy(observed.cluster())) {
                byId.putIfAbsent(entry.id(), entry);
            }
        }
        this.verdicts = observed.verdicts();
        this.consulProbes = consulProbes;
    }

    /** The owned entry with that ID. */
    @Nullable
    Entry entry(String id) {
        return byId.get(id);
    }

    Collection<Entry> entries() {
        return byId.values();
    }

    Assessment assess(@Nullable Resolved desired, Plan plan) {
        List<Entry> listed = List.copyOf(Collections2.filter(byId.values(), Entry::settled));
        if (desired == null) {
            return new Assessment(null, listed, List.of(), 0, firstFailure, "", "", false);
        }
        Allocation allocation = desired.allocation();
        boolean isAdmitted = !desired.held()
                && plan.registrations().isEmpty()
                && plan.health().isEmpty();
        for (Instance instance : desired.instances()) {
            isAdmitted &= judge(allocation, instance);
        }
        plan.held().forEach(entry -> judgeHeld(allocation, entry));
        List<Problem> problems = plan.conflicts().isEmpty()
                ? desired.problems()
                : Stream.concat(desired.problems().stream(), plan.problems().stream())
                        .toList();
        return new Assessment(allocation, listed, problems, failures, firstFailure, doubt, unstarted, isAdmitted);
    }

    /** How its checks with {@code checkRestart} stand. */
    List<Reading> readings(Resolved desired) {
        List<Reading> readings = new ArrayList<>(0);
        for (Instance instance : desired.instances()) {
            for (Check check : instance.checks()) {
                Entry entry = check.restart() == null ? null : byId.get(instance.id());
                Entry.CheckState state = entry == null ? null : entry.check(check.id());
                if (entry != null && state != null) {
                    Verdict verdict = verdicts.get(check.id());
                    boolean known =
                            entry.settled() && (verdict == null || (verdict.known() && !isRecovery(state, verdict)));
                    readings.add(new Reading(
                            desired.allocation(),
                            instance.definition().name(),
                            check,
                            known ? state.status() : null,
                            verdict == null ? blindFor(check, state) : Duration.ZERO));
                }
            }
        }
        return List.copyOf(readings);
    }

    /** A recovery that Consul has not been told yet is a break all the same. */
    private static boolean isRecovery(Entry.CheckState state, Verdict verdict) {
        return verdict.status().compareTo(state.status()) < 0;
    }

    /** An agent's first probe comes at some time in the first interval, and only then has the check an output. */
    private static Duration blindFor(Check check, Entry.CheckState state) {
        return state.output().isEmpty() && check.probe() instanceof Probe.Periodic probe
                ? probe.schedule().interval().plus(probe.schedule().timeout())
                : Duration.ZERO;
    }

    private boolean judge(Allocation allocation, Instance instance) {
        Entry entry = byId.get(instance.id());
        if (entry == null || !entry.settled()) {
            fail(() -> instance.field() + " is not registered for " + Text.quote(allocation.name()));
            return false;
        }
        boolean healthy = true;
        for (Check check : instance.checks()) {
            Entry.CheckState state = entry.check(check.id());
            if (state == null) {
                healthy = false;
            } else {
                healthy &= judge(entry, state, check.accepts(state.status()));
            }
        }
        return healthy;
    }

    private void judgeHeld(Allocation allocation, Entry entry) {
        Set<String> readiness = ReadinessCheck.readingsFor(entry, allocation).keySet();
        for (Entry.CheckState state : entry.checks()) {
            if (consulProbes || readiness.contains(state.id()) || verdicts.containsKey(state.id())) {
                judge(entry, state, state.status() == Health.PASSING);
            } else {
                doubt = "some checks keep their last status and are not probed until the spec is mended";
            }
        }
    }

    private boolean judge(Entry entry, Entry.CheckState state, boolean isAccepted) {
        Verdict verdict = verdicts.get(state.id());
        String why = verdict == null || verdict.known() || verdict.output().isEmpty()
                ? ""
                : " and stays so: " + verdict.output();
        if (!isAccepted) {
            fail(() -> describe(entry, state) + why);
        } else if (unstarted.isEmpty() && !why.isEmpty()) {
            unstarted = describe(entry, state) + why;
        }
        return isAccepted;
    }

    private void fail(Supplier<String> what) {
        if (failures++ == 0) {
            firstFailure = what;
        }
    }

    private static String describe(Entry entry, Entry.CheckState state) {
        return "check " + Text.quote(state.name()) + " of " + entry.definition().name() + " on "
                + Text.quote(entry.allocation()) + " is " + state.status().word();
    }
}
