package dev.allocsync.sim;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.SetMultimap;
import dev.allocsync.consul.Member;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Marks;
import dev.allocsync.model.TriedInstance;
import dev.allocsync.plan.Change;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.Effect;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Grants every {@link Excuse}. It goes by what has befallen the operator, and never by what that says of itself. An excuse
 * for a state is granted one tick at a time, so it ends with the state.
 */
final class Excuser {
    private static final long FIRST_RETRY = Scheduler.millis(200);

    /** A location's turn may come early in one resync, and late in the next. */
    private static final long RESYNC = 2 * Replica.INTERVAL.toNanos();

    /** A successor that has just come up passes at its next probe. */
    private static final long TRIAL = Scheduler.millis(2200);

    /** For a watch to tell, and for the read that follows. */
    private static final long WATCH = Scheduler.millis(2 * World.WATCH_MILLIS);

    private final World world;
    private final Scheduler time;
    private final Excuses excuses;
    private final LostInstances instances;
    private final Map<Cluster, Boolean> owns = new HashMap<>();
    private final Map<Cluster, Long> hangsUntil = new HashMap<>();
    private final Map<App, Declaration.Version> versions = new HashMap<>();

    /** The locations at which a write of each replica got no answer, which it must watch. */
    private final SetMultimap<Replica, String> inDoubt = HashMultimap.create();

    /** The present run of failures, whose length limits the back-off. */
    private long failingSince;

    private long failingUntil;

    Excuser(World world, Excuses excuses, LostInstances instances) {
        this.world = world;
        this.time = world.time;
        this.excuses = excuses;
        this.instances = instances;
    }

    void tick() {
        excuses.forgetOld();
        long next = time.now() + World.TICK;
        for (Cluster cluster : world.clusters) {
            if (isResponsible(cluster)) {
                excuseState(cluster, next);
                cluster.apps.values().forEach(app -> excuseStuckEdit(cluster, app, next));
            }
        }
        for (String name : world.consul.deniedServices) {
            delay(Excuse.NAME_DENIED, entry -> entry.definition().name().equals(name), retryAfter(next));
        }
        for (ModelMember member : world.consul.members.values()) {
            if (!member.isRunning()) {
                excuses.grant(Excuse.AGENT_STOPPED, entry -> entry.location().equals(member.name), next);
            }
        }
    }

    void workloadsChanged(Cluster cluster) {
        cluster.apps.values().forEach(app -> excuseStuckEdit(cluster, app, time.now()));
    }

    /** @param isFailed whether the way to Consul or to the agent has failed it */
    void sent(Sending sending, boolean isFailed) {
        Cluster cluster = sending.sender.cluster;
        if (!isResponsible(cluster)) {
            return;
        }
        Effect.Request request = sending.request;
        ModelMember agent = agentOf(request);
        boolean isRefused = agent != null && agent.trouble == ModelMember.Trouble.REFUSES;
        if (request instanceof Effect.Write write && (isFailed || isRefused)) {
            excuseFailedWrite(sending, write);
        } else if (isRefused) {
            delay(Excuse.READ_FAILED, at(agent.name), retryAfter(time.now()));
        } else if (isFailed && agent != null) {
            if (sending.givenUpAt > time.now()) {
                delay(Excuse.READ_FAILED, at(agent.name), sending.givenUpAt);
            }
        } else if (isFailed && holdsWritesUp(request, cluster)) {
            delay(Excuse.READ_FAILED, of(cluster), retryAfter(sending.givenUpAt));
        }
    }

    void landed(Sending sending) {
        Cluster cluster = sending.sender.cluster;
        for (Cluster each : world.clusters) {
            boolean isOwner = world.isOwner(each);
            if (Boolean.valueOf(!isOwner).equals(owns.put(each, isOwner))) {
                delay(Excuse.OWNER_CHANGED, of(each), time.now() + Replica.INTERVAL.toNanos());
            }
        }
        if (sending.isLate()
                && sending.request instanceof Effect.RemoveLocation removal
                && !world.consul.isConditional) {
            excuses.grant(Excuse.LATE_WRITE, at(removal.location()), time.now());
        }
        if (sending.request instanceof Effect.MarkInstances marks) {
            Set<String> ids = marks.instances().stream().map(TriedInstance::id).collect(toSet());
            excuses.grant(Excuse.SILENT_TO_GUARD, entry -> ids.contains(entry.id()), time.now());
        }
        if (!(sending.request instanceof Effect.Write write)) {
            return;
        }

        if (sending.isLate()) {
            Predicate<Entry> written = allocationsOf(sending.entries());
            if (sending.isOfFormerLeader()) {
                awaitResync(written);
            } else {
                inDoubt.put(sending.sender, write.location());
                awaitWatch(written);
            }
            if (sending.isOfFormerLeader()
                    || cluster.policy == null
                    || write.agent() != null
                    || !world.consul.isConditional
                    || world.consul.restoredAt >= sending.at) {
                excuses.grant(Excuse.LATE_WRITE, written, time.now());
            }
        }
        if (cluster.policy == null || world.agents > 0) {
            write.items()
                    .forEach(item -> excuseAgents(item.change(), sending.at - Scheduler.millis(World.WATCH_MILLIS)));
        }
    }

    void changedByOthers(List<Entry> entries) {
        Predicate<Entry> changed = allocationsOf(entries);
        excuses.grant(Excuse.CHANGED_BY_OTHERS, changed, time.now());
        boolean isWatched = world.clusters.stream()
                .flatMap(cluster -> cluster.leader().stream())
                .anyMatch(
                        leader -> entries.stream().allMatch(entry -> inDoubt.containsEntry(leader, entry.location())));
        if (isWatched) {
            awaitWatch(changed);
        } else {
            awaitResync(changed);
        }
    }

    /** It holds a lane of its location until it is given up. Several that hang may hold all lanes of the install. */
    private void excuseFailedWrite(Sending sending, Effect.Write write) {
        Cluster cluster = sending.sender.cluster;
        long retry = retryAfter(sending.givenUpAt);
        List<Entry> there =
                world.consul.entries().stream().filter(at(write.location())).toList();
        delay(
                Excuse.WRITE_FAILED,
                at(write.location()).or(allocationsOf(sending.entries())).or(allocationsOf(there)),
                retry);
        long othersHangUntil = hangsUntil.getOrDefault(cluster, 0L);
        if (write.agent() == null && sending.givenUpAt > time.now()) {
            if (othersHangUntil > time.now()) {
                delay(Excuse.WRITE_FAILED, of(cluster), othersHangUntil);
            }
            hangsUntil.put(cluster, sending.givenUpAt);
        }
        for (Effect.Write.Item item : write.items()) {
            App app = cluster.apps.get(item.workload().name());
            if (app != null && app.isListed && item.change() instanceof Change.Register) {
                awaitSuccessors(cluster, app, retry);
            }
        }
    }

    /** @param unknownFrom what an agent did from then on, the sender had not heard of */
    private void excuseAgents(Change change, long unknownFrom) {
        Entry entry = change.entry();
        Predicate<Entry> allocation = allocationsOf(List.of(entry));
        ModelMember member = world.consul.members.get(world.machineOf(entry));
        if ((member != null && member.changedAt >= unknownFrom)
                || instances.hasPassed(allocation, since -> since >= unknownFrom)) {
            excuses.grant(Excuse.WATCH_LAG, allocation, time.now());
        }
        if (change instanceof Change.Register register
                && world.consul.isAgent(entry.location())
                && (register.isMove() || !register.statusSources().isEmpty())) {
            excuses.grant(Excuse.GAP_WRITTEN_BEFORE_PROBED, one -> one.id().equals(entry.id()), time.now());
        }
    }

    private void excuseState(Cluster cluster, long next) {
        Replica leader = cluster.leader().orElse(null);
        if (cluster.isDark) {
            delay(Excuse.CLUSTER_DARK, of(cluster), next);
        } else if (leader == null || !leader.canWrite()) {
            delay(Excuse.NO_LEADER, of(cluster), next);
        } else {
            if (!leader.reachesApiServer() || !leader.isInTerm()) {
                delay(Excuse.API_SERVER_AWAY, of(cluster), next);
            }
            if (leader.isCutOff) {
                excuses.grant(Excuse.CUT_OFF, of(cluster), next);
                excuses.prolong(Excuse.AWAITS_SUCCESSOR, next + TRIAL);
            }
        }
        if (cluster.longestDelay > Cluster.USUAL_DELAY) {
            delay(Excuse.CONSUL_SLOW, of(cluster), next + 2 * cluster.longestDelay);
        }
    }

    private void excuseStuckEdit(Cluster cluster, App app, long next) {
        boolean isDenied =
                app.services.keySet().stream().map(app::nameOf).anyMatch(world.consul.deniedServices::contains);
        boolean isBarred = app.pods.values().stream().anyMatch(pod -> pod.isBarred);
        boolean isEdited = !app.version.equals(versions.put(app, app.version));
        if (isEdited) {
            Set<String> ids = world.consul.entries().stream()
                    .filter(of(cluster, app).and(app.beyondAppliedSpec()))
                    .map(Entry::id)
                    .collect(toSet());
            excuses.grant(Excuse.GAP_EDIT_SUPERSEDED, entry -> ids.contains(entry.id()), next + TRIAL);
        }
        if (isEdited || app.mayBeHeld() || isDenied || isBarred) {
            awaitSuccessors(cluster, app, isDenied ? retryAfter(next) : isBarred ? next + RESYNC : next);
        }
    }

    private void awaitSuccessors(Cluster cluster, App app, long until) {
        if (app.isListed) {
            excuses.grant(Excuse.AWAITS_SUCCESSOR, of(cluster, app), until + TRIAL);
        }
    }

    /** What holds the operator up holds its resync up too. */
    private void delay(Excuse excuse, Predicate<Entry> which, long until) {
        excuses.grant(excuse, which, until);
        excuses.prolong(Excuse.AWAITS_SUCCESSOR, until + TRIAL);
        excuses.prolong(Excuse.GAP_EDIT_SUPERSEDED, until + TRIAL);
        excuses.prolong(Excuse.GAP_AWAITS_RESYNC, until + RESYNC);
        excuses.prolong(Excuse.AWAITS_WATCH, until + WATCH);
    }

    private void awaitWatch(Predicate<Entry> which) {
        excuses.grant(Excuse.AWAITS_WATCH, which, time.now() + WATCH);
    }

    private void awaitResync(Predicate<Entry> which) {
        excuses.grant(Excuse.GAP_AWAITS_RESYNC, which, time.now() + RESYNC);
    }

    /** When a request that fails at that time is tried again, at the latest. The waits double, up to a sync interval. */
    private long retryAfter(long failure) {
        failingSince = time.now() > failingUntil ? time.now() : failingSince;
        long retry = failure + Math.min(world.interval.toNanos(), 2 * (failure - failingSince) + FIRST_RETRY);
        failingUntil = Math.max(failingUntil, retry + Replica.INTERVAL.toNanos());
        return retry;
    }

    /** Of twins, only the owner writes. */
    private boolean isResponsible(Cluster cluster) {
        return !world.hasTwins() || world.isOwner(cluster);
    }

    private @Nullable ModelMember agentOf(Effect.Request request) {
        Member agent = null;
        if (request instanceof Effect.Write write) {
            agent = write.agent();
        } else if (request instanceof Effect.Read read) {
            agent = read.agent();
        } else if (request instanceof Effect.ReadHealth read) {
            agent = read.agent();
        }
        return agent == null ? null : world.consul.members.get(agent.name());
    }

    private static boolean holdsWritesUp(Effect.Request request, Cluster cluster) {
        if (request instanceof Effect.ReadFirstNode read) {
            return read.cluster().equals(cluster.id);
        }
        if (request instanceof Effect.UpdateNodes update) {
            return update.cluster().equals(cluster.id);
        }
        return !(request instanceof Effect.ListPeer
                || request instanceof Effect.ListInstalls
                || request instanceof Effect.MarkInstances
                || request instanceof Effect.ListSyncedServices
                || request instanceof Effect.ConfirmDeletion);
    }

    private static Predicate<Entry> of(Cluster cluster) {
        return entry -> entry.isOwnedBy(cluster.id);
    }

    private static Predicate<Entry> of(Cluster cluster, App app) {
        return of(cluster).and(entry -> entry.workload().equals(app.key));
    }

    /** Those that are registered there, or belong there. */
    private Predicate<Entry> at(String location) {
        return entry ->
                entry.location().equals(location) || world.machineOf(entry).equals(location);
    }

    /** An allocation's entries replace each other, so what befalls one may cost another. */
    private static Predicate<Entry> allocationsOf(List<Entry> entries) {
        Set<List<String>> allocations =
                entries.stream().map(Excuser::allocationOf).collect(toSet());
        return entry -> allocations.contains(allocationOf(entry));
    }

    private static List<String> allocationOf(Entry entry) {
        Map<String, String> meta = entry.definition().meta();
        return Arrays.asList(meta.get(Marks.CLUSTER), meta.get(Marks.WORKLOAD), entry.allocation());
    }
}
