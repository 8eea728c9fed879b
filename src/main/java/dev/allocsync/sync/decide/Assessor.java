package dev.allocsync.sync.decide;

import com.google.common.collect.Collections2;
import com.google.common.collect.Streams;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Check;
import dev.allocsync.model.Entry;
import dev.allocsync.model.FailingCheck;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.model.MaintenanceCheck;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Problem;
import dev.allocsync.model.ReadinessCheck;
import dev.allocsync.model.Reading;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Text;
import dev.allocsync.model.Unconfirmed;
import dev.allocsync.model.Verdict;
import dev.allocsync.plan.Observed;
import dev.allocsync.plan.Plan;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Judges the health of one allocation's entries. */
final class Assessor {

    private final Map<String, Entry> byId = new LinkedHashMap<>();
    private final Observed observed;
    private final List<FailingCheck> earlier;
    private final Instant now;
    private final List<FailingCheck> failing = new ArrayList<>(0);
    private int failures;
    private String firstFailure = "";
    private String doubt = "";
    private String unstarted = "";
    private String maintenance = "";
    private boolean isDrained;

    /** @param earlier what was failing before, which tells since when */
    Assessor(Observed observed, List<FailingCheck> earlier, Instant now) {
        for (Entry entry : observed.entries()) {
            if (entry.isOwnedBy(observed.cluster())) {
                byId.putIfAbsent(entry.id(), entry);
            }
        }
        this.observed = observed;
        this.earlier = earlier;
        doubt = observed.setTags().doubt();
        this.now = now;
    }

    /** @param ofAgent why the agent that it belongs on cannot be used, if it cannot */
    Assessment assess(@Nullable Resolved desired, Plan plan, @Nullable Problem ofAgent) {
        List<Entry> listed = List.copyOf(Collections2.filter(byId.values(), Entry::settled));
        if (desired == null) {
            return Assessment.ofGone(listed);
        }
        Allocation allocation = desired.allocation();
        isDrained = !desired.maintenance().isEmpty();
        boolean isAdmitted = !desired.held()
                && plan.registrations().isEmpty()
                && plan.health().isEmpty();
        for (Instance instance : desired.instances()) {
            isAdmitted &= judge(allocation, instance);
        }
        plan.held().forEach(entry -> judgeHeld(allocation, entry));
        List<Problem> problems = plan.conflicts().isEmpty() && ofAgent == null
                ? desired.problems()
                : Streams.concat(desired.problems().stream(), plan.problems().stream(), Stream.ofNullable(ofAgent))
                        .toList();
        return new Assessment(
                allocation,
                listed,
                problems,
                List.copyOf(failing),
                failures,
                firstFailure,
                doubt,
                unstarted,
                maintenance,
                isAdmitted);
    }

    /**
     * How its checks with {@code checkRestart} stand. A drained Pod is never evicted.
     *
     * @param mayBeStale whether an output may be from before its agent restarted
     */
    List<Reading> readings(Resolved desired, Assessment assessment, boolean mayBeStale) {
        if (!assessment.maintenance().isEmpty() || !desired.maintenance().isEmpty()) {
            return List.of();
        }
        List<Reading> readings = new ArrayList<>(0);
        for (Instance instance : desired.instances()) {
            for (Check check : instance.checks()) {
                Entry entry = check.restart() == null ? null : byId.get(instance.id());
                Entry.CheckState state = entry == null ? null : entry.check(check.id());
                if (entry != null && state != null) {
                    Verdict verdict = verdictOn(entry, state);
                    boolean known =
                            entry.settled() && (verdict == null || (verdict.hasRun() && !isRecovery(state, verdict)));
                    readings.add(new Reading(
                            desired.allocation(),
                            instance.definition().name(),
                            check,
                            known ? state.status() : null,
                            verdict == null
                                    ? blindFor(
                                            check, mayBeStale || state.output().isEmpty())
                                    : Duration.ZERO));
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
    private static Duration blindFor(Check check, boolean mayBeUnprobed) {
        return mayBeUnprobed && check.probe() instanceof Probe.Periodic probe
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
                healthy &= judge(entry, state, check.probe(), check.accepts(state.status()));
            }
        }
        judgeForeign(entry);
        return healthy;
    }

    private void judgeHeld(Allocation allocation, Entry entry) {
        Map<String, Probe.Fixed> readiness = ReadinessCheck.readingsFor(entry, allocation);
        for (Entry.CheckState state : entry.checks()) {
            if (observed.isOnAgent(entry)
                    || readiness.containsKey(state.id())
                    || MaintenanceCheck.hasId(state.id())
                    || verdictOn(entry, state) != null) {
                judge(entry, state, readiness.get(state.id()), state.status() == Health.PASSING);
            } else {
                doubt = "some checks keep their last status and are not probed until the workload is Ready";
            }
        }
        judgeForeign(entry);
    }

    /** @param probe null if the spec does not tell */
    private boolean judge(Entry entry, Entry.CheckState state, @Nullable Probe probe, boolean isAccepted) {
        if (MaintenanceCheck.hasId(state.id())) {
            maintenance = Text.quote(entry.allocation()) + " is in maintenance: "
                    + Text.quote(probe instanceof Probe.Fixed fixed ? fixed.output() : state.output());
            return true;
        }
        Verdict verdict = verdictOn(entry, state);
        String why = verdict == null || verdict.known() || verdict.output().isEmpty()
                ? ""
                : " and stays so: " + verdict.output();
        String cause = state.status() == Health.PASSING
                ? ""
                : noteFailing(entry, state.name(), state.status(), causeOf(entry, state, probe));
        if (probe instanceof Probe.WithSecrets && !why.isEmpty()) {
            // Whatever its status says, nobody has asked the target.
            doubt = describe(entry, state.name(), state.status()) + why;
        }
        if (!isAccepted) {
            failCheck(
                    entry,
                    () -> describe(entry, state.name(), state.status())
                            + (why.isEmpty() && !cause.isEmpty() ? " (" + cause + ")" : why));
        } else if (unstarted.isEmpty() && !why.isEmpty()) {
            unstarted = describe(entry, state.name(), state.status()) + why;
        }
        return isAccepted;
    }

    /** The checks of others hold no rollout up, but consumers heed them. */
    private void judgeForeign(Entry entry) {
        Entry.Foreign foreign = entry.foreign();
        if (foreign == null || foreign.status() == Health.PASSING) {
            return;
        }
        if (!foreign.isMaintenance()) {
            String cause = noteFailing(
                    entry,
                    foreign.name(),
                    foreign.status(),
                    foreign.kind() == Entry.Foreign.Kind.AGENT
                            ? "its node's Consul agent does not answer the others"
                            : "someone else set it in Consul");
            if (foreign.status() == Health.CRITICAL) {
                failCheck(entry, () -> describe(entry, foreign.name(), foreign.status()) + " (" + cause + ")");
            }
        } else if (maintenance.isEmpty()) {
            maintenance = Text.quote(entry.allocation()) + " is in maintenance, which someone set in Consul";
        }
    }

    private @Nullable Verdict verdictOn(Entry entry, Entry.CheckState state) {
        return observed.isProbedByAgent(entry, state.id())
                ? null
                : observed.verdicts().get(state.id());
    }

    /** Empty while it is not known. What Consul has stored may be a script's output, unless the spec says otherwise. */
    private String causeOf(Entry entry, Entry.CheckState state, @Nullable Probe probe) {
        Verdict verdict = verdictOn(entry, state);
        if (verdict != null
                && verdict.status() == state.status()
                && !verdict.cause().isEmpty()) {
            return (probe instanceof Probe.Reach ? Unconfirmed.NODE_LOST.why() + ", and it does not answer: " : "")
                    + verdict.cause();
        }
        if (probe instanceof Probe.Fixed fixed) {
            return fixed.status() == state.status() ? fixed.output() : "";
        }
        return probe instanceof Probe.Network ? FailingCheck.causeIn(state.output()) : "";
    }

    /** Returns the cause as it is shown. */
    private String noteFailing(Entry entry, String check, Health status, String cause) {
        FailingCheck found = new FailingCheck(
                Text.cut(Text.oneLine(entry.allocation()), 512),
                Text.cut(Text.oneLine(entry.definition().name()), 255),
                Text.cut(Text.oneLine(check), 512),
                status,
                now,
                Text.cut(Text.oneLine(cause), 256));
        FailingCheck known = earlier.stream()
                .filter(found::continues)
                // Two instances of one service can have checks of one name, and each keeps its own history.
                .skip(failing.stream().filter(found::continues).count())
                .findFirst()
                .map(found::after)
                .orElse(found);
        failing.add(known);
        return known.cause();
    }

    /** People drain a program in order to stop it, and nobody should be paged for that. */
    private void failCheck(Entry entry, Supplier<String> what) {
        if (!isDrained && (entry.foreign() == null || !entry.foreign().isMaintenance())) {
            fail(what);
        }
    }

    private void fail(Supplier<String> what) {
        if (failures++ == 0) {
            firstFailure = what.get();
        }
    }

    private static String describe(Entry entry, String check, Health status) {
        return "check " + Text.quote(check) + " of " + entry.definition().name() + " on "
                + Text.quote(entry.allocation()) + " is " + status.word();
    }
}
