package dev.allocsync.sync.decide;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Streams;
import dev.allocsync.model.Check;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.model.MaintenanceCheck;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.TagCheck;
import dev.allocsync.model.Target;
import dev.allocsync.model.Text;
import dev.allocsync.model.Verdict;
import dev.allocsync.sync.EntryView;
import dev.allocsync.sync.ProbeNeed;
import dev.allocsync.sync.RunningProbe;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tries a newer spec on one allocation. It keeps nothing: what a former leader found is in the statuses that Consul has. */
public final class Trials {
    private final TrialView view;
    private final List<Instance> applied;
    private final List<Check> appliedChecks;
    private final Set<Trial.Finding> findings = EnumSet.noneOf(Trial.Finding.class);
    private final Set<String> changedChecks = new HashSet<>(0);
    private final Map<String, Probe.Periodic> probes = new LinkedHashMap<>(0);
    private String failure = "";

    private Trials(TrialView view) {
        this.view = view;
        applied = instancesOf(view.applied());
        appliedChecks =
                applied.stream().flatMap(instance -> instance.checks().stream()).toList();
    }

    public static Trial of(TrialView view) {
        return new Trials(view).run();
    }

    private Trial run() {
        Resolved newer = view.newer();
        List<Instance> tried = instancesOf(newer);
        List<Instance> passing = tried.stream().filter(this::passes).toList();
        TagTrials tags = new TagTrials(view, applied, tried);
        probes.putAll(tags.probes());
        failure = failure.isEmpty() ? tags.failure() : failure;
        if (tags.awaitsResult()) {
            findings.add(Trial.Finding.AWAITS_RESULT);
        }
        boolean followsNewer =
                newer != null && (view.isAccepted() || (losesNothingBy(newer, passing) && tags.keepsEveryTag()));
        if (newer != null) {
            findings.add(Trial.Finding.CANDIDATE);
        }
        if (!followsNewer && newer != null) {
            findings.add(Trial.Finding.LEFT_OUT);
        }
        if (!followsNewer && view.applied() != null) {
            findings.add(Trial.Finding.KEPT);
        }
        if (view.reach() == TrialView.Reach.IN_DOUBT) {
            applied.forEach(this::compareWithAgent);
        }
        List<String> carried =
                followsNewer ? fieldsOf(tried.stream().filter(this::isInService).toList(), tags) : List.of();
        List<Instance> serving = applied.stream()
                .filter(instance -> isInService(instance) || isAboutToPass(instance))
                .toList();
        Stream<String> kept = Stream.concat(
                Stream.concat(serving.stream().map(Instance::field), unfitButServing())
                        .map(view.successors()::get)
                        .filter(Objects::nonNull),
                tags.heldBy(serving));
        return new Trial(
                newer != null && followsNewer ? withStandIns(newer) : view.applied(),
                followsNewer,
                findings,
                fieldsOf(passing, tags),
                Stream.concat(carried.stream(), kept).distinct().toList(),
                carried,
                failure,
                newer == null || followsNewer ? List.of() : newer.problems(),
                changedChecks,
                probes,
                appliedChecks,
                Stream.concat(applied.stream(), tried.stream())
                        .flatMap(instance -> instance.checks().stream())
                        .anyMatch(check -> MaintenanceCheck.hasId(check.id())),
                view.isForAgent());
    }

    /** The applied spec's services that no longer fit the allocation, if an entry that they have left passes. */
    private Stream<String> unfitButServing() {
        Resolved resolved = view.applied();
        boolean serves = resolved != null
                && resolved.held()
                && view.entries().stream()
                        .map(EntryView::entry)
                        .anyMatch(entry -> isInService(entry)
                                && applied.stream().noneMatch(one -> one.id().equals(entry.id())));
        return view.successors().keySet().stream()
                .filter(field -> serves && !TagCheck.isField(field) && !hasService(applied, field));
    }

    /** One that only the newer spec has stays once it is in Consul, where its checks say how it is. */
    private boolean losesNothingBy(Resolved newer, List<Instance> passing) {
        if (view.applied() == null) {
            return !passing.isEmpty() || !view.entries().isEmpty();
        }
        return newer.equals(view.applied())
                || (!newer.held()
                        && applied.stream()
                                .allMatch(old -> hasService(
                                        newer.instances(), view.successors().get(old.field())))
                        && (!newer.instances().isEmpty()
                                || unfitButServing().findAny().isEmpty())
                        && newer.instances().stream().allMatch(one -> passing.contains(one) || isUnchanged(one)));
    }

    /** While Consul refuses a new name, an allocation that has neither name is registered under the old one. */
    private Resolved withStandIns(Resolved newer) {
        if (view.failedWrites().isEmpty()) {
            return newer;
        }
        List<Instance> standIns = applied.stream()
                .filter(old -> entryOf(old) == null
                        && newer.instances().stream().noneMatch(one -> one.id().equals(old.id()))
                        && newer.instances().stream()
                                .anyMatch(one ->
                                        one.field().equals(view.successors().get(old.field()))
                                                && entryOf(one) == null
                                                && view.failedWrites()
                                                        .contains(WriteTopic.of(one, view.home())
                                                                .forAllInstances())))
                .toList();
        return standIns.isEmpty()
                        || !requireNonNull(view.applied()).allocation().equals(newer.allocation())
                ? newer
                : newer.withInstances(ImmutableList.copyOf(Iterables.concat(newer.instances(), standIns)));
    }

    private boolean isUnchanged(Instance instance) {
        return applied.stream()
                .anyMatch(old -> old.definition().isAtPlaceOf(instance.definition())
                        && probesOf(old).equals(probesOf(instance)));
    }

    /** It looks at every check, so that all are tried at once. */
    private boolean passes(Instance instance) {
        boolean passes = true;
        for (Check check : instance.checks()) {
            passes &= MaintenanceCheck.hasId(check.id()) || passes(instance, check);
        }
        return passes;
    }

    private boolean passes(Instance instance, Check check) {
        Verdict verdict = check.probe() instanceof Probe.Fixed fixed
                ? Verdict.known(fixed.status(), fixed.output())
                : verdictOn(check, (Probe.Periodic) check.probe());
        if (verdict == null) {
            return false;
        }
        boolean passes = verdict.known() && verdict.status() == Health.PASSING;
        if (!passes && failure.isEmpty()) {
            failure = "check " + Text.quote(check.name()) + " of "
                    + instance.definition().name() + " on "
                    + Text.quote(requireNonNull(view.newer()).allocation().name()) + " is "
                    + verdict.status().word() + (verdict.cause().isEmpty() ? "" : " (" + verdict.cause() + ")");
        }
        return passes;
    }

    /** Null until there is one. */
    private @Nullable Verdict verdictOn(Check check, Probe.Periodic probe) {
        Check same = Iterables.find(appliedChecks, old -> old.probe().equals(probe), null);
        if (same != null) {
            Verdict known = healthOf(check.id());
            return known != null ? known : healthOf(same.id());
        }
        changedChecks.add(check.id());
        boolean isAgents = view.isForAgent() && probe instanceof Probe.Network;
        if (isAgents && view.reach() == TrialView.Reach.ONLY_AGENTS) {
            findings.add(Trial.Finding.UNTRIED);
            return Verdict.known(Health.PASSING, "");
        }
        // An ID leaves some fields out, so the applied spec's probe may go by the same one.
        boolean keepsId = appliedChecks.stream().anyMatch(old -> old.id().equals(check.id()));
        String key = keepsId ? check.id() + ".tried" : check.id();
        // Once the edit is accepted, the operator's own checks start as all new ones do.
        if (view.isComplete() && (isAgents || keepsId || !view.isAccepted())) {
            probes.put(key, probe);
        }
        Verdict verdict = resultOf(key);
        if (verdict == null) {
            findings.add(Trial.Finding.AWAITS_RESULT);
            return keepsId ? null : storedFor(check.id());
        }
        if (isAgents) {
            findings.add(verdict.status() == Health.CRITICAL ? Trial.Finding.FAILS_FOR_AGENT : Trial.Finding.REACHED);
        }
        return verdict;
    }

    /** Tries what passes for the instance's agent: one of its checks, or else its port. */
    private void compareWithAgent(Instance instance) {
        EntryView entry = entryOf(instance);
        if (entry == null || !entry.location().isAgent() || !isInService(instance)) {
            return;
        }
        instance.checks().stream()
                .filter(check -> check.probe() instanceof Probe.Network)
                .map(check -> Map.entry(check.id(), (Probe.Periodic) check.probe()))
                .findFirst()
                .or(() -> connectionTo(instance.definition()).map(tcp -> Map.entry(instance.id(), tcp)))
                .ifPresent(control -> {
                    probes.put(control.getKey(), control.getValue());
                    Verdict verdict = resultOf(control.getKey());
                    findings.add(
                            verdict == null
                                    ? Trial.Finding.AWAITS_RESULT
                                    : verdict.status() == Health.CRITICAL
                                            ? Trial.Finding.UNREACHED
                                            : Trial.Finding.REACHED);
                });
    }

    /** Only to a host that the newer spec has the operator probe anyway. */
    private Optional<Probe.Periodic> connectionTo(Definition registered) {
        return Streams.stream(Iterables.filter(probes.values(), Probe.Network.class))
                .filter(tried -> registered.port() != 0 && tried.target().host().equals(registered.address()))
                .findFirst()
                .map(tried -> new Probe.Tcp(
                        tried.schedule(),
                        new Target(
                                registered.address(),
                                registered.port(),
                                tried.target().trusted())));
    }

    /** What Consul has of the check, or is about to be told. */
    private @Nullable Verdict healthOf(String checkId) {
        RunningProbe running = view.probes().get(checkId);
        return running != null
                        && running.role() == ProbeNeed.Role.HEALTH
                        && running.verdict().known()
                ? running.verdict()
                : storedFor(checkId);
    }

    private @Nullable Verdict resultOf(String checkId) {
        RunningProbe running = view.probes().get(checkId);
        return running != null && running.hasAnswered() && !running.isCounting() ? running.verdict() : null;
    }

    /** Under whichever name the service has, and without its output, which may be a script's. */
    private @Nullable Verdict storedFor(String checkId) {
        return view.entries().stream()
                .flatMap(one -> one.entry().checks().stream())
                .filter(state -> state.id().endsWith(Marks.hashOf(checkId)))
                .map(Entry.CheckState::status)
                .min(Comparator.naturalOrder())
                .map(status -> Verdict.known(status, ""))
                .orElse(null);
    }

    private boolean isInService(Instance instance) {
        return view.entries().stream()
                .map(EntryView::entry)
                .anyMatch(entry -> entry.id().equals(instance.id())
                        && entry.definition().isAtPlaceOf(instance.definition())
                        && isInService(entry));
    }

    /** A drain does not count, or a mistake that is made during one would show only at its end. */
    private static boolean isInService(Entry entry) {
        return entry.checks().stream()
                .allMatch(state -> state.status() == Health.PASSING || MaintenanceCheck.hasId(state.id()));
    }

    private static boolean hasService(List<Instance> instances, @Nullable String field) {
        return instances.stream().anyMatch(instance -> instance.field().equals(field));
    }

    /** Its write may be under way. */
    private boolean isAboutToPass(Instance instance) {
        return instance.checks().stream()
                .filter(check -> !MaintenanceCheck.hasId(check.id()))
                .map(check -> check.probe() instanceof Probe.Fixed fixed
                        ? Verdict.known(fixed.status(), "")
                        : passOf(check.id()).orElse(storedFor(check.id())))
                .allMatch(verdict -> verdict != null && verdict.status() == Health.PASSING);
    }

    private Optional<Verdict> passOf(String checkId) {
        return Optional.ofNullable(view.probes().get(checkId))
                .filter(RunningProbe::passes)
                .map(RunningProbe::verdict);
    }

    private @Nullable EntryView entryOf(Instance instance) {
        return Iterables.find(view.entries(), one -> one.entry().id().equals(instance.id()), null);
    }

    private static List<Probe> probesOf(Instance instance) {
        return instance.checks().stream()
                .filter(check -> !MaintenanceCheck.hasId(check.id()))
                .map(Check::probe)
                .toList();
    }

    private static List<String> fieldsOf(List<Instance> tried, TagTrials tags) {
        return Stream.concat(tried.stream().map(Instance::field), tags.passingOn(tried))
                .distinct()
                .toList();
    }

    private static List<Instance> instancesOf(@Nullable Resolved resolved) {
        return resolved == null ? List.of() : resolved.instances();
    }
}
