package dev.allocsync.sync.machine;

import static com.google.common.base.Verify.verify;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.EnumMultiset;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import com.google.common.collect.Sets;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.TagCheck;
import dev.allocsync.model.Text;
import dev.allocsync.plan.Successors;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.Edit;
import dev.allocsync.sync.EditStatus;
import dev.allocsync.sync.SyncStatus;
import dev.allocsync.sync.decide.Trial;
import dev.allocsync.sync.decide.TrialView;
import dev.allocsync.sync.report.RolloutView;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One edit of a workload, from its declaration until it takes over. It keeps what both specs ask, sums the trials of their
 * allocations, and accepts the edit once enough pass. Allocations go by their names here, and services by their fields.
 */
final class Rollout {
    private final Map<String, Resolved> applied = new HashMap<>();
    private final Map<String, Resolved> newer = new HashMap<>();

    /** By allocation. The sums of these follow. */
    private final Map<String, Trial> trials = new HashMap<>();

    private final Multiset<Trial.Finding> findings = EnumMultiset.create(Trial.Finding.class);
    private final Multiset<String> passing = HashMultiset.create();
    private final Multiset<String> inService = HashMultiset.create();
    private final Multiset<String> carried = HashMultiset.create();

    /** Of the allocations that are not drained: those that pass under the newer spec, and those that serve under the applied. */
    private final Multiset<String> passingUndrained = HashMultiset.create();

    private final Multiset<String> keptUndrained = HashMultiset.create();
    private final NavigableMap<String, Trial> failing = new TreeMap<>();

    /** Those that follow the newer spec, and are not yet in Consul with their first results. */
    private final Set<String> unwritten = new HashSet<>();

    private Edit.Terms terms;
    private Stage stage;
    private TrialView.Reach reach;

    /** How many allocations passed for each service when the edit came. It is null until all of Consul has been read. */
    private @Nullable Map<String, Integer> passedBefore;

    private enum Stage {
        TRYING,
        /** Every check has had a result, and too few allocations pass. */
        HELD,
        ACCEPTED
    }

    Rollout(Edit.Terms terms) {
        this.terms = terms;
        boolean wasHeld = !terms.passedBefore().isEmpty();
        stage = wasHeld ? Stage.HELD : Stage.TRYING;
        reach = TrialView.Reach.UNKNOWN;
        passedBefore = wasHeld ? terms.passedBefore() : null;
    }

    /** Returns the allocations that it names. */
    Set<String> declare(Declaration declaration, Edit edit) {
        terms = edit.terms();
        Set<String> named = new LinkedHashSet<>();
        update(applied, declaration.desired().allocations(), declaration.complete(), declaration.gone(), named);
        update(newer, edit.allocations(), edit.complete(), edit.gone(), named);
        return named;
    }

    @Nullable
    Resolved applied(String allocation) {
        return applied.get(allocation);
    }

    @Nullable
    Resolved newer(String allocation) {
        return newer.get(allocation);
    }

    boolean has(String allocation) {
        return applied.containsKey(allocation) || newer.containsKey(allocation);
    }

    /** Whether the two specs ask different things of it. */
    boolean changes(String allocation) {
        return !Objects.equals(applied.get(allocation), newer.get(allocation));
    }

    /** Whether its trial bears on its decision. Most edits leave the probes of most allocations as they are. */
    boolean isOnTrial(String allocation) {
        Trial trial = trials.get(allocation);
        return trial != null
                && (!trial.followsNewer()
                        || !trial.probes().isEmpty()
                        || !trial.changedChecks().isEmpty());
    }

    @Nullable
    Trial trialOf(String allocation) {
        return trials.get(allocation);
    }

    Map<String, String> successors() {
        return terms.successors();
    }

    boolean isAccepted() {
        return stage == Stage.ACCEPTED && terms.strategy() != Edit.Strategy.BLOCKED;
    }

    TrialView.Reach reach() {
        return reach;
    }

    void tried(String allocation, @Nullable Trial trial) {
        count(allocation, trial == null ? trials.remove(allocation) : trials.put(allocation, trial), -1);
        count(allocation, trial, 1);
        if (trial == null) {
            unwritten.remove(allocation);
        }
    }

    /** An allocation that the newer spec does not fit has nothing to wait for. */
    void decided(String allocation, Successors own) {
        Resolved resolved = newer.get(allocation);
        if (own != Successors.STANDING && resolved != null && !resolved.held() && changes(allocation)) {
            unwritten.add(allocation);
        } else {
            unwritten.remove(allocation);
        }
    }

    /**
     * Draws the conclusions from the trials.
     *
     * @return whether every allocation must be tried again
     */
    boolean advance(boolean isComplete) {
        if (terms.strategy() == Edit.Strategy.BLOCKED) {
            return false;
        }
        if (stage == Stage.ACCEPTED) {
            // Writing may take long, and the successors may fail meanwhile.
            boolean hasFailed = terms.strategy() == Edit.Strategy.SAFE
                    && finds(Trial.Finding.KEPT)
                    && passedBefore != null
                    && shortfall(passedBefore).isPresent();
            stage = hasFailed ? Stage.TRYING : stage;
            return hasFailed;
        }
        boolean isFirstLook = passedBefore == null;
        if (isFirstLook && isComplete) {
            passedBefore = Maps.toMap(Set.copyOf(terms.successors().values()), inService::count);
        }
        // After the first look something must pass, or an edit would be accepted once the old allocations had all gone.
        boolean losesNothing =
                !finds(Trial.Finding.KEPT) && (isFirstLook || (!passing.isEmpty() && !finds(Trial.Finding.LEFT_OUT)));
        if (terms.strategy() == Edit.Strategy.IMMEDIATE
                || losesNothing
                || (passedBefore != null && shortfall(passedBefore).isEmpty())) {
            stage = Stage.ACCEPTED;
            return true;
        }
        TrialView.Reach before = reach;
        reach = nextReach();
        if (reach == before && passedBefore != null && !finds(Trial.Finding.AWAITS_RESULT)) {
            stage = Stage.HELD;
        }
        return reach != before;
    }

    RolloutView view() {
        boolean isHeld = stage == Stage.HELD && terms.strategy() != Edit.Strategy.BLOCKED;
        boolean mayTakeOver = isAccepted() && unwritten.isEmpty();
        Stream<Problem> problems = failing.values().stream()
                .flatMap(trial -> trial.problems().stream())
                .limit(SyncStatus.MAX_PROBLEMS);
        return new RolloutView(
                new EditStatus(mayTakeOver, carriesTraffic(), isHeld ? requireNonNull(passedBefore) : Map.of()),
                isHeld ? Stream.concat(problems, whyHeld().stream()).toList() : List.of(),
                (stage == Stage.TRYING && terms.strategy() != Edit.Strategy.BLOCKED)
                        || (isAccepted() && (!mayTakeOver || finds(Trial.Finding.KEPT))),
                isAccepted() && finds(Trial.Finding.UNTRIED));
    }

    void checkInvariants(Set<String> allocations) {
        Rollout afresh = new Rollout(terms);
        trials.forEach(afresh::tried);
        verify(sums().equals(afresh.sums()), "the sums of the trials are %s, and not %s", sums(), afresh.sums());
        verify(allocations.containsAll(Sets.union(trials.keySet(), unwritten)), "a forgotten allocation is on trial");
    }

    /** One instance of each service is enough where the applied spec alone would leave some service empty. */
    private boolean carriesTraffic() {
        Set<String> fields = inService.elementSet();
        boolean isNeeded = fields.stream().anyMatch(field -> carried.count(field) == inService.count(field));
        return !fields.isEmpty()
                && fields.stream().noneMatch(this::leavesOnlyDrained)
                && fields.stream()
                        .allMatch(field ->
                                carried.count(field) >= (isNeeded ? 1 : needed(field, inService.count(field))));
    }

    private boolean leavesOnlyDrained(String field) {
        return keptUndrained.contains(field) && !passingUndrained.contains(field);
    }

    private TrialView.Reach nextReach() {
        if (reach == TrialView.Reach.REACHES || reach == TrialView.Reach.ONLY_AGENTS) {
            return reach;
        }
        if (finds(Trial.Finding.REACHED)) {
            return TrialView.Reach.REACHES;
        }
        if (reach == TrialView.Reach.UNKNOWN) {
            return finds(Trial.Finding.FAILS_FOR_AGENT) ? TrialView.Reach.IN_DOUBT : reach;
        }
        return finds(Trial.Finding.UNREACHED) && !finds(Trial.Finding.AWAITS_RESULT)
                ? TrialView.Reach.ONLY_AGENTS
                : reach;
    }

    /** The first service for which too few allocations pass. */
    private Optional<Map.Entry<String, Integer>> shortfall(Map<String, Integer> before) {
        return before.entrySet().stream()
                .filter(service -> lacks(service) || (service.getValue() > 0 && leavesOnlyDrained(service.getKey())))
                .min(Map.Entry.comparingByKey());
    }

    private boolean lacks(Map.Entry<String, Integer> passedBefore) {
        return passing.count(passedBefore.getKey()) < needed(passedBefore.getKey(), passedBefore.getValue());
    }

    /** Half of the allocations, or as many as passed before if that is fewer, and at least one if any did. A tag needs one holder. */
    private int needed(String field, int passed) {
        return Math.min(passed, TagCheck.isField(field) ? 1 : Math.max(1, (candidates() + 1) / 2));
    }

    private int candidates() {
        return findings.count(Trial.Finding.CANDIDATE) + terms.starting();
    }

    private Optional<Problem> whyHeld() {
        String waysOut = ". The applied spec stays in force; mend or revert the edit, or set updateStrategy: immediate";
        return shortfall(requireNonNull(passedBefore)).map(service -> {
            if (candidates() == 0) {
                return Problem.at(Reason.HELD, terms.source(), "the new spec gives no allocation" + waysOut);
            }
            if (!lacks(service)) {
                return Problem.at(
                        Reason.HELD,
                        service.getKey(),
                        "every allocation that passes under the new spec is drained" + waysOut);
            }
            String cause = failing.values().stream()
                    .filter(trial -> !trial.passing().contains(service.getKey()))
                    .map(Trial::failure)
                    .filter(failure -> !failure.isEmpty())
                    .findFirst()
                    .map(failure -> ": " + Text.cut(failure, 400))
                    .orElse(terms.starting() == 0 ? "" : ": " + terms.starting() + " have no IP yet");
            if (TagCheck.isField(service.getKey())) {
                return Problem.at(
                        Reason.HELD,
                        service.getKey(),
                        "no passing instance would have this tag under the new spec" + cause + waysOut);
            }
            return Problem.at(
                    Reason.HELD,
                    service.getKey(),
                    passing.count(service.getKey()) + " of " + candidates()
                            + " allocations pass under the new spec, and "
                            + needed(service.getKey(), service.getValue()) + " must"
                            + cause + waysOut);
        });
    }

    private boolean finds(Trial.Finding finding) {
        return findings.contains(finding);
    }

    private List<?> sums() {
        return List.of(findings, passing, inService, carried, passingUndrained, keptUndrained, failing);
    }

    /** @param sign 1 to add it, -1 to take it away */
    private void count(String allocation, @Nullable Trial trial, int sign) {
        if (trial == null) {
            return;
        }
        add(findings, trial.findings(), sign);
        add(passing, trial.passing(), sign);
        add(inService, trial.inService(), sign);
        add(carried, trial.carried(), sign);
        if (!trial.isDrained()) {
            add(passingUndrained, trial.passing(), sign);
            add(keptUndrained, trial.findings().contains(Trial.Finding.KEPT) ? trial.inService() : List.of(), sign);
        }
        if (!trial.failure().isEmpty() || !trial.problems().isEmpty()) {
            failing.compute(allocation, (same, old) -> sign > 0 ? trial : null);
        }
    }

    private static <T> void add(Multiset<T> sum, Collection<T> items, int sign) {
        items.forEach(item -> sum.setCount(item, sum.count(item) + sign));
    }

    private static void update(
            Map<String, Resolved> known,
            List<Resolved> changed,
            boolean complete,
            Set<String> gone,
            Set<String> named) {
        Set<String> dropped = new TreeSet<>(complete ? known.keySet() : gone);
        for (Resolved resolved : changed) {
            String name = resolved.allocation().name();
            dropped.remove(name);
            known.put(name, resolved);
            named.add(name);
        }
        dropped.forEach(known::remove);
        named.addAll(dropped);
    }
}
