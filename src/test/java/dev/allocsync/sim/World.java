package dev.allocsync.sim;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Member;
import dev.allocsync.consul.NodeRecords;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Marks;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.Input;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One seed's clusters and their Consul, and the story that they go through. */
final class World {
    /** The longest that a watch takes to tell of a change. */
    static final int WATCH_MILLIS = 60;

    private static final long TICK = Scheduler.millis(100);
    private static final long FAULTS_LAST = Scheduler.millis(20_000);

    /** Longer than a rejected install waits before it claims again. */
    private static final long PATIENCE = Scheduler.millis(60_000);

    final Scheduler time;
    final ModelConsul consul;
    final Oracle oracle;
    final Sabotage sabotage;
    final Shape shape;

    /** How many members have agents. One more machine has none. */
    final int agents;

    final List<Cluster> clusters = new ArrayList<>();
    Consumer<Effect> onEffect = effect -> {};

    private final List<User> users = new ArrayList<>();
    private final @Nullable Consumer<String> journal;
    private int instanceWrites;
    private int writes;

    enum Shape {
        CATALOG,
        AGENT,
        /** An install that changes between nodes mode and catalog mode. */
        NODES,
        /** Two clusters with one id. */
        TWINS,
        /** Two or three clusters that guard each other. */
        PEERS
    }

    /** @param journal is told all that happens, unless null */
    World(long seed, Sabotage sabotage, @Nullable Consumer<String> journal) {
        this(seed, sabotage, journal, 0);
    }

    /** @param manyAgents unless 0, the seed is one of nodes mode with so many */
    World(long seed, Sabotage sabotage, @Nullable Consumer<String> journal, int manyAgents) {
        this.sabotage = sabotage;
        this.journal = journal;
        time = new Scheduler(seed);
        shape = manyAgents > 0
                ? Shape.NODES
                : time.oneOf(List.of(
                        Shape.CATALOG, Shape.CATALOG, Shape.AGENT, Shape.NODES, Shape.NODES, Shape.TWINS, Shape.PEERS));
        agents = shape == Shape.NODES ? Math.max(3, manyAgents) : 0;
        consul = new ModelConsul(!time.oneIn(5));
        oracle = new Oracle(this);
        int count = switch (shape) {
            case CATALOG, AGENT, NODES -> 1;
            case TWINS -> 2;
            case PEERS -> 2 + time.random.nextInt(2);
        };
        for (int number = 0; number < count; number++) {
            Cluster cluster = new Cluster(
                    "c" + (hasTwins() ? 0 : number),
                    number,
                    shape == Shape.AGENT
                            ? Layout.AgentUse.ONE
                            : shape == Shape.NODES ? Layout.AgentUse.EACH_NODE : Layout.AgentUse.NONE);
            clusters.add(cluster);
            users.add(new User(this, cluster));
        }
        for (int number = 0; number < agents; number++) {
            consul.members
                    .computeIfAbsent("n" + number, name -> new ModelMember(name, consul))
                    .join();
        }
        note(() -> shape + " of " + count + ", conditional " + consul.isConditional);
    }

    /** @throws Oracle.Violation if a rule is broken */
    void run() {
        addStrangers();
        users.forEach(User::begin);
        tick();
        Faults faults = new Faults(this);
        for (long end = time.now() + FAULTS_LAST; time.now() < end; time.runFor(time.between(1, 300))) {
            time.oneOf(users).change();
            if (time.oneIn(8)) {
                faults.cause();
            }
        }
        // The last faults and late writes end.
        time.runFor(Scheduler.millis(16_000));
        users.forEach(User::finish);
        settle();
        rest();
        if (shape == Shape.PEERS) {
            goDark(time.oneOf(clusters));
        }
        users.forEach(User::deleteAll);
        settle();
        await(
                () -> clusters.stream().filter(oracle::isOwner).allMatch(cluster -> cluster.tokens.isEmpty()),
                PATIENCE,
                "token left");
        await(() -> consul.nodes.size() <= clusters.size() + agents, PATIENCE, "empty node left");
    }

    boolean hasTwins() {
        return shape == Shape.TWINS;
    }

    List<String> peers() {
        return shape == Shape.PEERS ? Lists.transform(clusters, cluster -> cluster.id) : List.of();
    }

    User userOf(Cluster cluster) {
        return users.get(cluster.number);
    }

    void changed(Cluster cluster) {
        oracle.judge(false);
        cluster.replicas.forEach(replica -> replica.after(time.between(1, 20), replica.controller::reconcile));
    }

    void landed(Oracle.Sending sending, Effect.Request request, boolean ofInstances) {
        writes++;
        instanceWrites += ofInstances ? 1 : 0;
        note(() -> "lands" + (time.now() >= sending.givenUpAt ? " late " + describe(request) : ""));
        oracle.landed(sending, request, ofInstances);
    }

    void setDark(Cluster cluster, boolean isDark) {
        note(() -> "cluster " + cluster.number + " dark " + isDark);
        cluster.isDark = isDark;
        cluster.isApiServerUp = !isDark;
        if (isDark) {
            List.copyOf(cluster.replicas).forEach(Replica::exit);
        }
        oracle.judge(false);
    }

    void note(Supplier<String> line) {
        if (journal != null) {
            journal.accept(String.format(Locale.ROOT, "%9.4f %s", time.now() / 1e9, line.get()));
        }
    }

    static String describe(Effect.Request request) {
        if (!(request instanceof Effect.Write write)) {
            return request instanceof Effect.ReadHealth
                    ? "ReadHealth"
                    : request instanceof Effect.UpdateNodes update ? describe(update) : request.toString();
        }
        return write.items().stream()
                .map(Effect.Write.Item::change)
                .map(change -> change.getClass().getSimpleName() + " "
                        + change.entry().definition().name() + "/"
                        + change.entry().allocation()
                        + change.entry().definition().tags() + " "
                        + change.entry().ownHealth())
                .collect(joining(
                        ", ",
                        (write.fence() == null ? "Write " : "Fenced write ") + (write.agent() == null ? "" : "agent ")
                                + write.location() + ": ",
                        ""));
    }

    static Definition marked(Definition old, String cluster) {
        Map<String, String> marks = Map.of(Marks.CLUSTER, cluster, Marks.WORKLOAD, "shop/w1");
        return new Definition(old.name(), old.address(), old.port(), old.tags(), marks, false, 1, 1, Map.of());
    }

    private static String describe(Effect.UpdateNodes request) {
        NodeRecords.Update update = request.update();
        return "Update " + request.cluster() + " " + update.owner() + " +"
                + Lists.transform(update.set(), Entry.CheckState::id) + " -" + update.remove();
    }

    /** Keeps two replicas running, lets the agent probe, and notes who could answer. */
    private void tick() {
        for (Cluster cluster : clusters) {
            if (cluster.replicas.size() < 2 && !cluster.isDark && time.oneIn(5)) {
                new Replica(this, cluster);
            }
            if (cluster.hasWireFault
                    || cluster.leader().filter(Replica::canAnswer).isEmpty()) {
                cluster.lastMute = time.now();
            }
            if (cluster.isDark
                    || clusters.stream()
                            .anyMatch(other -> other.unreachable.contains(cluster)
                                    || other.replicas.stream().anyMatch(one -> one.isCutOff))) {
                cluster.lastUnreachable = time.now();
            }
        }
        if (shape == Shape.AGENT) {
            probeAsAgent(consul, null);
        }
        for (ModelMember member : consul.members.values()) {
            if (member.isRunning()) {
                probeAsAgent(member.own, member);
                if (time.oneIn(200)) {
                    sync(member);
                }
            } else if (member.state == Member.State.GONE && consul.nodes.remove(member.name) != null) {
                // A restore had brought its node back.
                oracle.judge(true);
            }
        }
        time.after(TICK, this::tick);
    }

    /** What an agent puts back may be old, which the operator cannot prevent. */
    void sync(ModelMember member) {
        if (member.syncAll()) {
            note(() -> member.name + " syncs");
            oracle.revived(member.own.entries());
            tellLeader(new Input.HealthChanged(member.name));
        }
    }

    void tellLeader(Input input) {
        clusters.get(0)
                .leader()
                .ifPresent(leader -> leader.after(time.between(1, WATCH_MILLIS), () -> leader.post(input)));
    }

    private void probeAsAgent(ModelConsul store, @Nullable ModelMember member) {
        for (Entry entry : store.entries()) {
            for (Entry.CheckState check : time.oneIn(5) ? entry.checks() : List.<Entry.CheckState>of()) {
                Health status =
                        clusters.get(0).isListening(entry.definition().address()) ? Health.PASSING : Health.CRITICAL;
                if (consul.probed.contains(check.id())
                        && (status != check.status() || check.output().isEmpty())) {
                    Entry now = store.find(entry.location(), entry.id());
                    store.put(now.withChecks(now.checks().stream()
                            .map(one -> one.equals(check) ? one.withStatus(status, status.word()) : one)
                            .toList()));
                    boolean wasBehind =
                            member != null && !ModelMember.isSame(now, consul.find(member.name, entry.id()));
                    if (member != null) {
                        member.sync(entry.id());
                    }
                    if (wasBehind) {
                        oracle.revived(List.of(entry));
                    } else {
                        oracle.judge(false);
                    }
                    tellLeader(new Input.HealthChanged(entry.location()));
                }
            }
        }
    }

    private void addStrangers() {
        String node = shape == Shape.AGENT ? ModelConsul.AGENT : "allocsync-c0";
        consul.create(node);
        Definition plain = new Definition("w1-1-a", "127.0.0.1", 1, List.of(), Map.of(), false, 1, 1, Map.of());
        oracle.watch(consul.put(new Entry("by-hand", plain, List.of(), null, true, "", node, 0)));
        oracle.watch(consul.put(new Entry("_allocsync-unmarked", plain, List.of(), null, true, "", node, 0)));
        oracle.watch(consul.put(
                new Entry("_allocsync-elsewhere", marked(plain, "elsewhere"), List.of(), null, true, "", node, 0)));
    }

    private void settle() {
        for (long end = time.now() + PATIENCE; oracle.unsettled().isPresent() && time.now() < end; ) {
            time.runFor(Scheduler.millis(500));
        }
        oracle.unsettled().ifPresent(violation -> {
            throw violation;
        });
    }

    /** A rejected twin goes on claiming, so there only the instances must be at rest. */
    private void rest() {
        IntSupplier count = () -> hasTwins() ? instanceWrites : writes;
        int before = -1;
        for (int tries = 0; before != count.getAsInt(); tries++) {
            oracle.require(tries < 8, "writes go on", () -> count.getAsInt() + " so far");
            before = count.getAsInt();
            time.runFor(4 * Replica.INTERVAL.toNanos());
        }
    }

    private void goDark(Cluster cluster) {
        Predicate<ModelConsul.Node> isOut =
                node -> node.checks.values().stream().anyMatch(check -> check.status() == Health.CRITICAL);
        // A guard that has met a partition may wait this long before it asks again.
        time.runFor(4 * Replica.PEER_TIMEOUT.toNanos());
        setDark(cluster, true);
        await(
                () -> consul.nodesOf(cluster.id).values().stream().allMatch(isOut),
                Replica.PEER_TIMEOUT.toNanos() + 4 * Replica.INTERVAL.toNanos(),
                "a dark cluster passes");
        setDark(cluster, false);
        settle();
    }

    private void await(BooleanSupplier condition, long patience, String rule) {
        for (long end = time.now() + patience; !condition.getAsBoolean(); time.runFor(Scheduler.millis(250))) {
            oracle.require(time.now() < end, rule, () -> "after " + Duration.ofNanos(patience));
        }
    }
}
