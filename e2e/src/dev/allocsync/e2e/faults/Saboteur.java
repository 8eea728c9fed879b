package dev.allocsync.e2e.faults;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Range;
import dev.allocsync.e2e.rig.ApiRelay;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.ConsulProxy;
import dev.allocsync.e2e.rig.ConsulRequest;
import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Machine;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Operator;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;

/** Causes faults, and ends each before it returns. It tells the oracle what each excuses. */
final class Saboteur {
    private final Site site;
    private final Excuses excuses;
    private final Lookout lookout;
    private final Traffic traffic;
    private final Tokens tokens;
    private final Journal journal;

    Saboteur(Site site, Excuses excuses, Lookout lookout, Traffic traffic, Tokens tokens, Journal journal) {
        this.tokens = tokens;
        this.site = site;
        this.excuses = excuses;
        this.lookout = lookout;
        this.traffic = traffic;
        this.journal = journal;
    }

    /** Waits until the operator is at work, so that the fault has something to hit. */
    void cause(Mishap mishap, Random random) {
        awaitWrites(mishap.lane() == Mishap.Lane.PROXY ? 1 + random.nextInt(3) : 3 + random.nextInt(8));
        journal.note("BEGIN " + mishap);
        switch (mishap) {
            case KILL_LEADER -> killLeader();
            case CUT_LEADER_OFF_API_SERVER -> cutLeaderOff();
            case PAUSE_LEADER -> pauseLeader(random);
            case RESTART_API_SERVER -> keepApiServerAway(Duration.ZERO);
            // For so long that the leader goes on past its term.
            case API_SERVER_AWAY -> keepApiServerAway(site.lease().multipliedBy(2));
            case DELETE_LEASE -> site.deleteLease();
            case RIVAL_CLAIMS -> awaitRemovalOf("allocsync-claim.rival", "passing");
            case GUARD_MARKS -> {
                awaitRemovalOf("allocsync-question.guard", "passing");
                awaitRemovalOf("allocsync-dark.guard", "critical");
            }
            case KILL_CONSUL_LEADER -> excuses.consulAway(timed(this::killConsulLeader));
            case RESTORE_SNAPSHOT -> restoreSnapshot(random);
            case DELAY -> disturb(Fault.delay(Duration.ofMillis(100 + random.nextInt(600))), random);
            case DROP -> disturb(Fault.drop(), random);
            case LOSE_ANSWER -> disturb(Fault.loseAnswer(), random);
            case ANSWER_429 -> disturb(Fault.fail(429, "rate limit exceeded"), random);
            case ANSWER_500 -> disturb(Fault.fail(500, "rpc error making call: No cluster leader"), random);
            case LATE_WRITE -> holdOneWrite(random);
            case KILL_AGENT, PAUSE_AGENT, WIPE_AGENT -> troubleAgent(mishap, random);
        }
        journal.note("END " + mishap);
    }

    private void killLeader() {
        Operator leader = site.replicas().awaitLeader();
        excuses.leaderLost(timed(() -> {
            site.replicas().kill(leader);
            awaitReady(replica -> true);
        }));
    }

    /** Until the standby leads. The standby and the user still reach the API server. */
    private void cutLeaderOff() {
        Operator leader = site.replicas().awaitLeader();
        Predicate<Operator> isStandby = replica -> replica != leader;
        awaitReady(isStandby);
        ApiRelay relay = site.replicas().relayOf(leader);
        excuses.leaderLost(timed(relay::cut));
        try {
            eventually(
                    Site.PATIENCE,
                    () -> assertThat(site.replicas().all())
                            .as("replicas, of which the standby must lead")
                            .filteredOn(isStandby)
                            .anyMatch(Replicas::leads));
        } finally {
            relay.mend();
        }
    }

    private void awaitReady(Predicate<Operator> among) {
        eventually(
                Site.PATIENCE,
                () -> assertThat(site.replicas().hasReady(among))
                        .as("a replica is ready")
                        .isTrue());
    }

    /** From half a lease, which it survives, to one and a half, after which it wakes as a deposed leader. */
    private void pauseLeader(Random random) {
        Operator leader = site.replicas().awaitLeader();
        long millis = (long) (site.lease().toMillis() * (0.5 + random.nextDouble()));
        excuses.leaderLost(timed(() -> site.replicas().pause(leader, millis)));
    }

    private void keepApiServerAway(Duration time) {
        Cluster cluster = site.namespace().cluster();
        site.replicas().awaitLeader();
        excuses.apiServerAway(timed(() -> {
            cluster.stop();
            Pace.pause(time.toMillis());
            cluster.restart();
        }));
    }

    /** Plays another install, whose check on the first node a live leader must remove. */
    private void awaitRemovalOf(String check, String status) {
        if (site.mode() == Mode.AGENT) {
            return;
        }
        ObjectNode registration = Json.object().put("Node", site.firstNode()).put("SkipNodeUpdate", true);
        registration.putObject("Check").put("CheckID", check).put("Name", check).put("Status", status);
        eventually(Site.PATIENCE, () -> site.agent().put("/v1/catalog/register", registration.toString()));
        eventually(
                Site.PATIENCE,
                () -> assertThat(site.agent()
                                .get("/v1/health/node/" + site.firstNode() + "?consistent")
                                .findValuesAsText("CheckID"))
                        .doesNotContain(check));
    }

    /** Consul may or may not notice. It takes an agent with a new ID only in place of one that has failed. */
    private void troubleAgent(Mishap mishap, Random random) {
        Machine machine = site.machines().get(random.nextInt(site.machines().size()));
        journal.note("on " + machine.name());
        Instant began = Instant.now();
        if (mishap == Mishap.PAUSE_AGENT) {
            machine.agent().process().pause();
        } else {
            machine.agent().stop();
        }
        if (mishap == Mishap.WIPE_AGENT || random.nextBoolean()) {
            awaitSerfHealth(machine, "critical");
        }
        Pace.pause(random.nextInt(3000));
        switch (mishap) {
            case PAUSE_AGENT -> machine.agent().process().resume();
            case WIPE_AGENT -> machine.agent().restartWithoutData();
            default -> machine.agent().restart();
        }
        awaitSerfHealth(machine, "passing");
        // An agent syncs all that it has up to three seconds after it has found a server.
        Pace.pause(4000);
        excuses.agentInTrouble(machine.name(), Range.closed(began, Instant.now()));
    }

    private void awaitSerfHealth(Machine machine, String status) {
        eventually(
                Site.PATIENCE,
                () -> assertThat(machine.serfHealth(site.datacenter().leader())).isEqualTo(status));
    }

    private void killConsulLeader() {
        Consul killed = site.datacenter().leader();
        killed.stop();
        Consul successor = site.datacenter().leader();
        if (site.mode() != Mode.AGENT) {
            site.proxy().switchTo(successor);
        }
        killed.restart();
    }

    private void restoreSnapshot(Random random) {
        Instant saved = Instant.now();
        byte[] snapshot = site.datacenter().saveSnapshot();
        journal.note("snapshot saved");
        awaitWrites(5 + random.nextInt(15));
        journal.note("restoring");
        lookout.duringRestore(() -> site.datacenter().restore(snapshot));
        tokens.restoredTo(saved);
    }

    /** Hits half of the requests, until it has hit a write. */
    private void disturb(Fault fault, Random random) {
        Random coin = new Random(random.nextLong());
        AtomicBoolean hitWrite = new AtomicBoolean();
        boolean sparesReads = random.nextBoolean();
        Predicate<ConsulRequest> hits = request -> {
            boolean hit = request.isWrite() ? coin.nextBoolean() : !sparesReads && coin.nextInt(4) == 0;
            hitWrite.compareAndSet(false, hit && request.isWrite());
            return hit;
        };
        List<ConsulProxy.Rule> rules = site.proxies().stream()
                .map(proxy -> proxy.inject(
                        request -> {
                            boolean hit = hits.test(request);
                            // A short delay looks like no failure at the request's end.
                            if (hit && fault instanceof Fault.Delay) {
                                excuses.requestFailed(site.writtenThrough(proxy), Range.singleton(request.time()));
                            }
                            return hit;
                        },
                        fault))
                .toList();
        try {
            Pace.pause(300 + random.nextInt(700));
            eventually(
                    Site.PATIENCE,
                    () -> assertThat(hitWrite).as("a write met %s", fault).isTrue());
        } finally {
            rules.forEach(ConsulProxy.Rule::close);
        }
    }

    /** It lands after the operator has given up on it, and has written something else. */
    private void holdOneWrite(Random random) {
        AtomicBoolean taken = new AtomicBoolean();
        List<ConsulProxy.Rule> rules = site.proxies().stream()
                .map(proxy -> proxy.inject(request -> request.isWrite() && !taken.getAndSet(true), Fault.hold()))
                .toList();
        try {
            eventually(
                    Site.PATIENCE, () -> assertThat(taken).as("a write is held").isTrue());
            Pace.pause(Site.REQUEST_TIMEOUT.toMillis());
            awaitWrites(1);
            Pace.pause(random.nextInt((int) Site.REQUEST_TIMEOUT.toMillis() * 3 / 2));
        } finally {
            rules.forEach(ConsulProxy.Rule::close);
        }
    }

    private static Range<Instant> timed(Runnable fault) {
        Instant began = Instant.now();
        fault.run();
        return Range.closed(began, Instant.now());
    }

    private void awaitWrites(int count) {
        int wanted = traffic.writes() + count;
        eventually(
                Site.PATIENCE,
                () -> assertThat(traffic.writes()).as("writes of the operator").isGreaterThanOrEqualTo(wanted));
    }
}
