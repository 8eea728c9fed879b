package dev.allocsync.sync;

import com.google.common.collect.Lists;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Observed;
import dev.allocsync.plan.Plan;
import dev.allocsync.plan.Planner;
import dev.allocsync.probe.Probes;
import dev.allocsync.threads.Uptime;
import dev.allocsync.threads.WorkloadLog;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives some workloads one turn each: plans them, and writes their changes together. */
final class Round {
    private static final Logger LOG = LoggerFactory.getLogger(Round.class);
    private static final int MAX_PLAYERS = 256;

    private final Parts parts;
    private final Writers writers;
    private final ReadRights rights;
    private final Reporter reporter;
    private final BooleanSupplier freshenHealth;
    private final List<Tracked> players = new ArrayList<>();
    private final List<Turn> turns = new ArrayList<>();
    private int size;

    /** What every round works with. */
    record Parts(
            SyncSettings settings,
            ConsulClient client,
            Registry registry,
            View view,
            Probes probes,
            HostVetting hosts,
            SyncStatuses board) {}

    /** @param freshenHealth brings the view's health up to date; false if it was so already */
    Round(Parts parts, Token token, BooleanSupplier freshenHealth) throws ConsulFailure {
        this.parts = parts;
        this.freshenHealth = freshenHealth;
        writers = new Writers(parts.registry(), token);
        rights = new ReadRights(parts.client());
        reporter = new Reporter(parts.view(), parts.probes(), parts.board(), rights);
    }

    boolean isFull() {
        return size >= parts.registry().changesPerTurn() || players.size() >= MAX_PLAYERS;
    }

    /** Those that were added, but for any on which the operator itself failed: that must not hold up the others. */
    List<Tracked> players() {
        return players;
    }

    void add(Tracked tracked) throws ConsulFailure {
        try {
            if (!tracked.awaitsRead()) {
                takeTurn(tracked, Uptime.now());
            }
            players.add(tracked);
        } catch (RuntimeException fault) {
            WorkloadLog.of(
                    tracked.key(),
                    () -> LOG.error("Cannot plan this workload; trying again at the next resync", fault));
            tracked.requestRead();
            Problem problem = new Problem(Reason.INTERNAL_ERROR, "the operator failed on this workload; see its log");
            parts.board().publishDoubt(tracked.declaration(), problem, "it was not compared with Consul");
        }
    }

    /** Writes, and returns the workloads that need another turn to see the result. */
    List<Tracked> finish() {
        Set<Tracked> troubled = write(turns, Turn::writes);
        write(turns.stream().filter(turn -> !troubled.contains(turn.tracked())).toList(), Turn::removals);
        return Lists.transform(turns, Turn::tracked);
    }

    private void takeTurn(Tracked tracked, long now) throws ConsulFailure {
        Desired asked = tracked.declaration().desired();
        Desired desired = tracked.namesHosts() ? parts.hosts().vet(tracked.key(), asked, parts.view()) : asked;
        tracked.probes.follow(tracked.key(), desired, parts.view());
        Plan plan = plan(tracked, desired, now);
        if (tracked.mayHaveOldTags() && plan.writes().stream().anyMatch(Round::repeatsOverriddenTags)) {
            tracked.requestRead();
            return;
        }
        if (plan.inherits() && freshenHealth.getAsBoolean()) {
            plan = plan(tracked, desired, now);
        }
        if (tracked.expectsItsEntries() && refuseUnreadable(tracked, plan)) {
            plan = plan(tracked, desired, now);
        }
        tracked.setbacks.dropObsolete(plan, now);
        Turn turn = Turn.of(tracked, desired, plan, budgetFor(desired), now);
        if (turn.size() == 0) {
            reporter.idle(tracked, desired, plan);
        } else {
            turns.add(turn);
            size += turn.size();
            reporter.busy(tracked, desired, plan);
        }
    }

    private static boolean repeatsOverriddenTags(Change change) {
        Definition definition = change.entry().definition();
        return change instanceof Change.Register register
                && register.before() != null
                && definition.tagOverride()
                && definition.hashMark().equals(register.before().definition().hashMark());
    }

    private boolean refuseUnreadable(Tracked tracked, Plan plan) throws ConsulFailure {
        List<Registry.Outcome> refusals = rights.refusalsIn(plan);
        WorkloadLog.of(
                tracked.key(),
                () -> tracked.setbacks.record(refusals, parts.settings().longestWait()));
        return !refusals.isEmpty();
    }

    private Plan plan(Tracked tracked, Desired desired, long now) {
        View view = parts.view();
        return Planner.plan(
                desired,
                new Observed(
                        parts.settings().install().clusterId(),
                        view.entriesOf(tracked.key()),
                        view::get,
                        parts.probes()::verdict,
                        writers.markOf(tracked.declaration().access()),
                        instance -> tracked.setbacks.blocks(instance, now)),
                // One more than a turn takes, which shows that there is a backlog.
                budgetFor(desired) + 1);
    }

    private int budgetFor(Desired desired) {
        return parts.registry()
                .changesPerTurn(desired.allocations().stream()
                        .mapToInt(one -> one.instances().size())
                        .sum());
    }

    /** Returns the workloads of which some change failed or was not tried. */
    private Set<Tracked> write(List<Turn> those, Function<Turn, List<Change>> which) {
        List<Writers.Write> changes = those.stream()
                .flatMap(turn -> which.apply(turn).stream()
                        .map(change -> new Writers.Write(
                                change, turn.tracked().declaration().access())))
                .toList();
        if (changes.isEmpty()) {
            return Set.of();
        }
        IdentityHashMap<Change, Registry.Outcome> outcomes = new IdentityHashMap<>();
        writers.write(changes).forEach(outcome -> outcomes.put(outcome.change(), outcome));
        Set<Tracked> troubled = new HashSet<>();
        for (Turn turn : those) {
            List<Registry.Outcome> own = which.apply(turn).stream()
                    .map(outcomes::get)
                    .filter(Objects::nonNull)
                    .toList();
            List<Change> done = own.stream()
                    .filter(outcome -> outcome.failure() == null)
                    .map(Registry.Outcome::change)
                    .toList();
            done.forEach(parts.view()::apply);
            count(turn.tracked(), done);
            if (!own.isEmpty()) {
                WorkloadLog.of(turn.tracked().key(), () -> turn.tracked().record(own, parts.settings()));
            }
            if (done.size() < which.apply(turn).size()) {
                troubled.add(turn.tracked());
            }
        }
        return troubled;
    }

    private void count(Tracked tracked, List<Change> done) {
        if (tracked.isOrphan()) {
            parts.board().orphansRemoved.increment(done.size());
        } else if (tracked.wasInStep()) {
            parts.board().driftRepairs.increment((double) done.stream()
                    .filter(change -> !(change instanceof Change.SetHealth))
                    .count());
        }
    }
}
