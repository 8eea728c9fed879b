package dev.allocsync.sim;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multiset;
import com.google.common.collect.Multisets;
import com.google.common.collect.TreeMultiset;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Owner;
import dev.allocsync.model.Reason;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.SyncStatus;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Judges the model's catalog after every write, by the rules of the fault suite and those between installs. It knows
 * only what the users want, and nothing of how the operator plans.
 */
final class Oracle {
    private final World world;
    private final Scheduler time;

    /** Each wanted, healthy instance that has been seen passing, and since when. */
    private final Map<Subject, Long> promises = new HashMap<>();

    private final Map<String, Entry> strangers = new TreeMap<>();
    private final Map<String, String> owners = new HashMap<>();
    private final Set<String> marks = new HashSet<>();

    /** The IDs of what a restore or a late write has put back, which the operator cannot know of at once. */
    private final Set<String> revived = new HashSet<>();

    private long lastRestore = -1;

    /** When two installs last took a node that had no owner, one over the other. */
    private long lastDoubleTake = Long.MIN_VALUE;

    /** One service of one Pod, under whatever name. */
    private record Subject(int cluster, String workload, String pod, int podLife, int port, int serviceLife) {}

    static final class Violation extends AssertionError {
        private static final long serialVersionUID = 1;

        final String rule;

        Violation(String rule, String detail) {
            super(rule + ": " + detail);
            this.rule = rule;
        }
    }

    /** How things stood when a request was sent. */
    static final class Sending {
        final Replica sender;
        final long at;
        final boolean wasReplaced;
        long givenUpAt = Long.MAX_VALUE;

        Sending(Replica sender, long at, boolean wasReplaced) {
            this.sender = sender;
            this.at = at;
            this.wasReplaced = wasReplaced;
        }

        void giveUpAt(long time) {
            givenUpAt = time;
        }
    }

    Oracle(World world) {
        this.world = world;
        this.time = world.time;
    }

    void require(boolean holds, String rule, Supplier<String> detail) {
        if (!holds) {
            throw new Violation(rule, detail.get());
        }
    }

    void watch(Entry stranger) {
        strangers.put(stranger.id(), stranger);
    }

    Sending sending(Replica sender) {
        return new Sending(sender, time.now(), sender.cluster.lastWriter > sender.epoch || !isOwner(sender.cluster));
    }

    void landed(Sending sending, Effect.Request request, boolean ofInstances) {
        Replica sender = sending.sender;
        Cluster cluster = sender.cluster;
        if (ofInstances) {
            // A restore takes the fence back too. The loser of a double take learns of it by its next read.
            require(
                    !sending.wasReplaced
                            || (lastRestore > 0 && !sender.isInTerm())
                            || lastDoubleTake >= sending.at - Replica.PROBATION.toNanos(),
                    "two leaders write",
                    () -> World.describe(request));
            cluster.lastWriter = Math.max(cluster.lastWriter, sender.epoch);
        }
        boolean isFormer = !cluster.leader().equals(Optional.of(sender)) || !isOwner(cluster);
        boolean isLate = isFormer || time.now() >= sending.givenUpAt;
        boolean isBeyondRecall = isFormer
                || cluster.policy == null
                || (request instanceof Effect.Write write && write.agent() != null)
                || !world.consul.isConditional
                || lastRestore >= sending.at;
        if (isLate && request instanceof Effect.Write write) {
            write.items().forEach(item -> revived.add(item.change().entry().id()));
        }
        judgeOwners();
        judgeMarks(cluster, isLate);
        boolean hasAgents = cluster.policy == null || world.agents > 0;
        judge(isLate && isBeyondRecall, hasAgents ? sending.at - Scheduler.millis(World.WATCH_MILLIS) : Long.MAX_VALUE);
    }

    void restored() {
        lastRestore = time.now();
        revived(world.consul.entries());
    }

    void revived(List<Entry> entries) {
        entries.forEach(entry -> revived.add(entry.id()));
        judge(true);
    }

    /** @param isExcused whether the last change of the catalog was none that the operator could have prevented */
    void judge(boolean isExcused) {
        judge(isExcused, Long.MAX_VALUE);
    }

    /** @param unknownFrom what an agent did from then on, the sender of the last write had not heard of */
    private void judge(boolean isExcused, long unknownFrom) {
        ListMultimap<String, Entry> passing = ArrayListMultimap.create();
        for (Entry entry : world.consul.entries()) {
            if (entry.health() == Health.PASSING && !world.consul.hasFailed(entry.location())) {
                passing.put(entry.definition().address(), entry);
            }
        }
        Map<Subject, Long> before = Map.copyOf(promises);
        promises.clear();
        for (Cluster cluster : world.clusters) {
            for (App app : cluster.isDark || !isOwner(cluster) ? List.<App>of() : cluster.apps.values()) {
                app.pods.forEach((name, pod) -> app.services.forEach((port, service) -> {
                    if (pod.isHealthy() && !app.version.deleting()) {
                        Subject subject =
                                new Subject(cluster.number, app.version.uid(), name, pod.life(), port, service.life());
                        List<Entry> seen = passing.get(pod.address()).stream()
                                .filter(entry -> entry.definition().port() == port)
                                .toList();
                        Long since = before.get(subject);
                        ModelMember member = world.consul.members.get(pod.node());
                        boolean wasUnknown = seen.isEmpty()
                                && ((since != null && since >= unknownFrom)
                                        || (member != null && member.changedAt >= unknownFrom));
                        judge(subject, since, seen, entry -> isCurrent(entry, app, pod, port), isExcused || wasUnknown);
                    }
                }));
            }
        }
        strangers.forEach((id, entry) ->
                require(entry.equals(world.consul.find(entry.location(), id)), "foreign entry changed", () -> id));
    }

    void released(Cluster cluster, App app) {
        List<String> left = entriesOf(cluster)
                .filter(entry -> entry.workload().equals(app.key))
                .map(Entry::id)
                .filter(id -> !revived.contains(id))
                .toList();
        require(left.isEmpty() || world.hasTwins(), "finalizer released early", left::toString);
    }

    /** An agent syncs an entry with the token that registered it. */
    void loggedOut(Token token) {
        List<String> left = world.consul.entries().stream()
                .filter(entry -> entry.writer().equals(token.mark()) && !revived.contains(entry.id()))
                .map(Entry::id)
                .toList();
        require(left.isEmpty() || world.hasTwins(), "token logged out early", left::toString);
    }

    /** What is still wrong after the faults, if anything is. */
    Optional<Violation> unsettled() {
        for (Cluster cluster : world.clusters) {
            Optional<Controller> controller = cluster.leader().map(leader -> leader.controller);
            for (App app : cluster.apps.values()) {
                Optional<SyncStatus> status = controller.flatMap(its -> its.statusOf(app));
                if (app.version.deleting()) {

                    return Optional.of(
                            differences(cluster).orElse(new Violation("finalizer hangs", app.key + " " + status)));
                }
                if (status.filter(known -> isOwner(cluster) ? isTrue(known, app) : isConflict(known))
                        .isEmpty()) {
                    return Optional.of(
                            differences(cluster).orElse(new Violation("workload not Ready", app.key + " " + status)));
                }
            }
            if (differences(cluster).isPresent()) {
                return differences(cluster);
            }
            if (isOwner(cluster)
                    && !world.hasTwins()
                    && world.consul.nodesOf(cluster.id).values().stream().anyMatch(node -> !node.checks.isEmpty())) {
                return Optional.of(new Violation("a live cluster stays marked", cluster.id));
            }
        }
        return Optional.empty();
    }

    boolean isOwner(Cluster cluster) {
        Owner owner = world.consul.ownerOf(cluster.id);
        return owner == null ? !world.hasTwins() : cluster.leaseUids.contains(owner.lease());
    }

    private Optional<Violation> differences(Cluster cluster) {
        Multiset<String> wanted = TreeMultiset.create();
        for (App app : cluster.apps.values()) {
            app.pods.forEach((name, pod) -> app.services.keySet().stream()
                    .filter(port -> !app.version.deleting())
                    .forEach(port -> wanted.add(listing(
                            app.nameOf(port) + " on " + placeOf(cluster, pod),
                            pod.address(),
                            app.tagsOf(pod, port),
                            2,
                            pod.isHealthy()))));
        }
        Multiset<String> listed = TreeMultiset.create();
        entriesOf(cluster)
                .forEach(entry -> listed.add(listing(
                        entry.definition().name() + " on "
                                + (world.consul.members.containsKey(entry.location()) ? entry.location() : ""),
                        entry.definition().address(),
                        entry.definition().tags(),
                        entry.checks().size(),
                        entry.health() == Health.PASSING)));
        return !isOwner(cluster) || wanted.equals(listed)
                ? Optional.empty()
                : Optional.of(new Violation(
                        "Consul differs from the specs",
                        "lacks " + Multisets.difference(wanted, listed) + ", and has "
                                + Multisets.difference(listed, wanted)));
    }

    private void judge(
            Subject subject, @Nullable Long since, List<Entry> passing, Predicate<Entry> isCurrent, boolean isExcused) {
        if (passing.stream().anyMatch(isCurrent) || (since != null && !isExcused && !passing.isEmpty())) {
            promises.put(subject, since == null ? time.now() : since);
        } else {
            require(since == null || isExcused, "wanted instance lost", subject::toString);
        }
    }

    /** An install loses its cluster id only if it could not answer the claim, or had taken the id from the claimant. */
    private void judgeOwners() {
        for (Cluster cluster : world.clusters) {
            Owner owner = world.consul.ownerOf(cluster.id);
            boolean hasLost = owner != null
                    && owner.former() != null
                    && cluster.leaseUids.contains(owner.former().lease());
            String earlier = owners.get(cluster.id);
            if (!world.consul.isConditional
                    && owner != null
                    && owner.former() == null
                    && cluster.leaseUids.contains(earlier)
                    && !cluster.leaseUids.contains(owner.lease())) {
                lastDoubleTake = time.now();
            }
            if (hasLost && !owner.lease().equals(owners.get(cluster.id))) {
                require(
                        cluster.lastMute >= time.now() - 2 * Replica.PROBATION.toNanos(),
                        "a live owner lost its cluster id",
                        owner::toString);
            }
        }
        world.clusters.forEach(cluster -> owners.compute(
                cluster.id,
                (id, old) -> Optional.ofNullable(world.consul.ownerOf(id))
                        .map(Owner::lease)
                        .orElse(null)));
    }

    private void judgeMarks(Cluster guard, boolean isLate) {
        for (Cluster peer : world.clusters) {
            ModelConsul.Node first = world.consul.nodes.get("allocsync-" + peer.id);
            String mark = peer.id + " by " + guard.id;
            if (first == null || !first.checks.containsKey(FirstNode.DARK + guard.id)) {
                marks.remove(mark);
            } else if (marks.add(mark)) {
                // A late mark was decided earlier, and still lands only on a question that nobody has answered.
                long since = time.now() - Replica.PEER_TIMEOUT.toNanos() - (isLate ? 3 * Replica.TIMEOUT.toNanos() : 0);
                boolean hasInstances = promises.entrySet().stream()
                        .anyMatch(promise -> promise.getKey().cluster() == peer.number && promise.getValue() < since);
                require(peer.lastMute >= since, "taken out while its leader answers", () -> mark);
                require(
                        peer.lastUnreachable >= since || !hasInstances,
                        "taken out while an instance answers",
                        () -> mark);
            }
        }
    }

    /** Its agent's name; empty for any other location. */
    private String placeOf(Cluster cluster, App.Pod pod) {
        boolean usesAgents = cluster.leader()
                .filter(leader -> leader.agentUse == Layout.AgentUse.EACH_NODE)
                .isPresent();
        return usesAgents && world.consul.members.containsKey(pod.node()) ? pod.node() : "";
    }

    private Stream<Entry> entriesOf(Cluster cluster) {
        return world.consul.entries().stream().filter(entry -> entry.isOwnedBy(cluster.id));
    }

    private static boolean isCurrent(Entry entry, App app, App.Pod pod, int port) {
        return entry.definition().name().equals(app.nameOf(port))
                && entry.checks().size() == 2
                && entry.definition().tags().equals(app.tagsOf(pod, port));
    }

    /** Ready, and with the right counts. */
    private static boolean isTrue(SyncStatus status, App app) {
        long healthy = app.pods.values().stream().filter(App.Pod::isHealthy).count();
        return status.isSynced()
                && status.allocations() == app.pods.size()
                && status.counts().checks() == 2 * app.pods.size() * app.services.size()
                && status.counts().instances().get(Health.PASSING) == healthy * app.services.size()
                && status.checks().failure().isEmpty() == (healthy == app.pods.size() || app.services.isEmpty());
    }

    private static boolean isConflict(SyncStatus status) {
        return status.problems().stream().anyMatch(problem -> problem.reason() == Reason.CONFLICT);
    }

    private static String listing(String name, String address, List<String> tags, int checks, boolean passes) {
        return name + " " + address + " " + tags + " " + checks + (passes ? " passing" : " failing");
    }
}
