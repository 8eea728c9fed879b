package dev.allocsync.sim;

import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import dev.allocsync.consul.Layout;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Owner;
import dev.allocsync.model.Peers;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.Input;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One seed's clusters and their Consul. {@link Story} says what they go through, and {@link Oracle} judges it. */
final class World {
    /** The longest that a watch takes to tell of a change. */
    static final int WATCH_MILLIS = 60;

    static final long TICK = Scheduler.millis(100);

    final Scheduler time;
    final ModelConsul consul;
    final Oracle oracle;
    final Sabotage sabotage;
    final Shape shape;

    /** How many members have agents. One more machine has none. */
    final int agents;

    /** Between resyncs. In some seeds it outlasts the seed, since a resync hides an event that was missed. */
    final Duration interval;

    /** Whether peers guard each other by default, and not by a list. Some then never reach each other. */
    final boolean findsPeers;

    final List<Cluster> clusters = new ArrayList<>();
    final Agents consulAgents;
    Consumer<Effect> onEffect = effect -> {};

    /** How many have landed. */
    int writes;

    int instanceWrites;

    private final List<User> users = new ArrayList<>();
    private final @Nullable Consumer<String> journal;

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
        consulAgents = new Agents(this);
        int count = switch (shape) {
            case CATALOG, AGENT, NODES -> 1;
            case TWINS -> 2;
            case PEERS -> 2 + time.random.nextInt(2);
        };
        interval = count == 1 && time.oneIn(4) ? Duration.ofHours(1) : Replica.INTERVAL;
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
        findsPeers = shape == Shape.PEERS && !time.oneIn(3);
        for (Cluster cluster : findsPeers ? clusters : List.<Cluster>of()) {
            clusters.stream()
                    .filter(other -> !other.equals(cluster) && time.oneIn(3))
                    .forEach(cluster.neverReached::add);
        }
        for (int number = 0; number < agents; number++) {
            consul.members
                    .computeIfAbsent("n" + number, name -> new ModelMember(name, consul))
                    .join();
        }
        note(() -> shape + " of " + count + ", conditional " + consul.isConditional + ", resync " + hasResync());
    }

    /** @throws Violation if a rule is broken */
    void run() {
        tick();
        new Story(this).run();
    }

    boolean hasResync() {
        return interval.equals(Replica.INTERVAL);
    }

    boolean hasTwins() {
        return shape == Shape.TWINS;
    }

    Peers peers() {
        return shape == Shape.PEERS && !findsPeers
                ? Peers.of(Lists.transform(clusters, cluster -> cluster.id))
                : Peers.ALL;
    }

    User userOf(Cluster cluster) {
        return users.get(cluster.number);
    }

    boolean isOwner(Cluster cluster) {
        Owner owner = consul.ownerOf(cluster.id);
        return owner == null ? !hasTwins() : !cluster.isCopy && cluster.leaseUids.contains(owner.lease());
    }

    /** The workloads whose instances belong in Consul. */
    List<App> wantedApps() {
        return clusters.stream()
                .filter(cluster -> !cluster.isDark && isOwner(cluster))
                .flatMap(cluster -> cluster.apps.values().stream())
                .filter(app -> !app.version.deleting())
                .toList();
    }

    /** Empty if it is on none, or this seed has no agents. */
    String machineOf(Entry entry) {
        Pod pod = clusters.get(0).everyPod.get(entry.definition().address());
        return pod == null || agents == 0 ? "" : pod.node;
    }

    void changed(Cluster cluster) {
        oracle.workloadsChanged(cluster);
        cluster.replicas.forEach(replica -> replica.after(time.between(1, 20), replica.controller::reconcile));
    }

    void landed(Sending sending, boolean ofInstances) {
        writes++;
        instanceWrites += ofInstances ? 1 : 0;
        note(() -> "lands" + (time.now() >= sending.givenUpAt ? " late " + Journal.describe(sending.request) : ""));
        oracle.landed(sending, ofInstances);
    }

    /** Runs a change of Consul that is not the operator's, and tells the oracle which entries that has touched. */
    void changeBehindOperator(Runnable change) {
        changeBehindOperator(consul::entries, change);
    }

    void changeBehindOperator(ModelMember member, Runnable change) {
        changeBehindOperator(() -> consul.entriesOn(member.name), change);
    }

    private void changeBehindOperator(Supplier<List<Entry>> entries, Runnable change) {
        Set<Entry> before = consul.asConsumersSee(entries.get());
        change.run();
        Set<Entry> changed = Sets.symmetricDifference(before, consul.asConsumersSee(entries.get()));
        if (!changed.isEmpty()) {
            oracle.changedByOthers(List.copyOf(changed));
        }
    }

    void setDark(Cluster cluster, boolean isDark) {
        note(() -> "cluster " + cluster.number + " dark " + isDark);
        cluster.isDark = isDark;
        cluster.isApiServerUp = !isDark;
        if (isDark) {
            List.copyOf(cluster.replicas).forEach(Replica::exit);
        }
        oracle.workloadsChanged(cluster);
    }

    /** Its Pods go on without any replica. */
    void setAbandoned(Cluster cluster, boolean isAbandoned) {
        note(() -> "cluster " + cluster.number + " abandoned " + isAbandoned);
        cluster.isAbandoned = isAbandoned;
        if (isAbandoned) {
            List.copyOf(cluster.replicas).forEach(Replica::exit);
        }
    }

    void tellLeader(Input input) {
        clusters.get(0)
                .leader()
                .ifPresent(leader -> leader.after(time.between(1, WATCH_MILLIS), () -> leader.post(input)));
    }

    void note(Supplier<String> line) {
        if (journal != null) {
            journal.accept(Strings.padStart(Journal.seconds(time.now()), 9, ' ') + " " + line.get());
        }
    }

    /** Keeps two replicas running in each cluster. */
    private void tick() {
        for (Cluster cluster : clusters) {
            if (cluster.replicas.size() < 2 && !cluster.isDark && !cluster.isAbandoned && time.oneIn(5)) {
                new Replica(this, cluster);
            }
        }
        consulAgents.tick();
        oracle.tick();
        time.after(TICK, this::tick);
    }
}
