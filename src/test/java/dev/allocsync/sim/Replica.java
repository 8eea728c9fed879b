package dev.allocsync.sim;

import com.google.common.base.Throwables;
import com.google.common.base.VerifyException;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Tokens;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Install;
import dev.allocsync.model.Term;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.Input;
import dev.allocsync.sync.Standing;
import dev.allocsync.sync.SyncSettings;
import dev.allocsync.sync.machine.Questions;
import dev.allocsync.sync.machine.SyncMachine;
import dev.allocsync.sync.run.Requests;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/**
 * One operator process. It runs the real state machine and the real {@link Requests}, and plays the rest: the election,
 * and the loop that carries out effects. {@link Controller} plays the reconciler, and {@link Prober} the probes.
 */
final class Replica {
    static final Duration INTERVAL = Duration.ofSeconds(1);
    static final Duration TIMEOUT = Duration.ofSeconds(2);
    static final Duration PROBATION = Duration.ofSeconds(3);
    static final Duration PEER_TIMEOUT = Duration.ofSeconds(4);

    /** Each takes a thread. */
    private static final int MOST_REQUESTS = 150;

    private static final long ROUND = Scheduler.millis(300);

    final Cluster cluster;
    final SyncMachine machine;
    final Controller controller;
    final Prober prober;

    /** Counts the cluster's leaders from 1; 0 on a standby. */
    int epoch;

    long pausedUntil;
    boolean isCutOff;
    final Layout.AgentUse agentUse;
    boolean seesApiServer = true;
    boolean seesConsul = true;

    private final World world;
    private final Scheduler time;
    private final Wire wire = new Wire();
    private final Requests requests;
    private final List<Input> inbox = new ArrayList<>();
    private final List<Consumer<Questions>> questions = new ArrayList<>();
    /** By location, a token of the watch that runs there. */
    private final Map<String, Object> watches = new HashMap<>();

    private int steps;
    private int requestsUnderWay;
    private final long startedAt;
    private boolean wasReleased;
    private boolean isStopping;
    private long termEnd;
    private long timer = Long.MAX_VALUE;

    Replica(World world, Cluster cluster) {
        this.world = world;
        this.time = world.time;
        this.cluster = cluster;
        agentUse = cluster.agentUse;
        startedAt = time.now();
        Install install = Install.of(cluster.id, App.TARGETS, Set.of());
        machine = new SyncMachine(
                new SyncSettings(
                        install,
                        world.interval,
                        TIMEOUT,
                        cluster.policy != null,
                        true,
                        PROBATION,
                        world.peers(),
                        PEER_TIMEOUT,
                        Instant.EPOCH),
                new SplittableRandom(time.random.nextLong()));
        prober = new Prober(world, this);
        requests = new Requests(
                world.sabotage.on(new ModelRegistry(world.consul, wire, cluster.id, cluster.policy, cluster.agentUse)),
                () -> Tokens.OPERATORS,
                (targets, timeout) -> prober.answering(targets));
        controller = new Controller(world, this);
        cluster.replicas.add(this);
        after(time.between(1, 300), this::round);
    }

    boolean isInTerm() {
        return time.now() < termEnd;
    }

    boolean reachesApiServer() {
        return cluster.isApiServerUp && seesApiServer;
    }

    /** Whether it is in a state to answer a guard's question, or a claim. */
    boolean canAnswer() {
        return isInTerm() && time.now() >= pausedUntil && !isCutOff && !isStopping && seesConsul && !isAsking();
    }

    /** Past its term it may still write health, where that can be fenced. */
    boolean canWrite() {
        return time.now() >= pausedUntil && !isStopping && (isInTerm() || canBeFenced()) && !isAsking();
    }

    /** Whether it has taken a Lease that may be a copy, and has yet to hear whether the original lives. */
    private boolean isAsking() {
        return cluster.mayBeCopy && cluster.policy != null;
    }

    /** Runs it later, unless the process has ended by then. A pause puts it off. */
    void after(long delay, Runnable action) {
        time.after(delay, () -> {
            if (time.now() < pausedUntil) {
                after(pausedUntil - time.now(), action);
            } else if (cluster.replicas.contains(this)) {
                action.run();
            }
        });
    }

    void post(Input input) {
        enqueue(inbox, input);
    }

    /** The question is put after the next step. */
    void ask(Consumer<Questions> question) {
        enqueue(questions, question);
    }

    private <T> void enqueue(List<T> queue, T item) {
        if (epoch > 0) {
            queue.add(item);
            if (inbox.size() + questions.size() == 1) {
                after(time.random.nextInt(200_000), this::step);
            }
        }
    }

    void terminate() {
        isStopping = true;
        post(new Input.Stop());
    }

    void exit() {
        world.note(() -> "replica " + epoch + " of " + cluster.number + " exits");
        cluster.replicas.remove(this);
    }

    void setCutOff(boolean cutOff) {
        isCutOff = cutOff;
        post(new Input.CutOff(cutOff));
    }

    private boolean canBeFenced() {
        return cluster.policy != null && world.consul.isConditional;
    }

    private void round() {
        if (reachesApiServer() && !isStopping) {
            elect();
        }
        if (!cluster.replicas.contains(this)) {
            return;
        }
        if (epoch > 0 && !isInTerm() && !canBeFenced()) {
            exit();
            return;
        }
        if (epoch > 0) {
            controller.round();
        }
        after(ROUND, this::round);
    }

    private void elect() {
        if (epoch > 0 && !equals(cluster.holder)) {
            exit();
            return;
        }
        if (epoch == 0) {
            if (cluster.holder != null && time.now() < cluster.renewedAt + Cluster.LEASE) {
                return;
            }
            cluster.mayBeCopy |= cluster.leaders > 0 && cluster.renewedAt <= startedAt && !cluster.isReleased;
            wasReleased = (cluster.leaders == 0 || cluster.isReleased) && !cluster.mayBeCopy;
            cluster.isReleased = false;
            cluster.holder = this;
            cluster.transitions++;
            epoch = ++cluster.leaders;
            world.note(() -> "replica " + epoch + " of " + cluster.number + " leads, released " + wasReleased);
        }
        Standing standing = machine.questions().standing();
        if (standing.hasLostConsul() && !seesConsul && cluster.handsOver(this, time.now())) {
            resign();
            return;
        }
        cluster.settleLineage(standing);
        cluster.renewedAt = time.now();
        termEnd = time.now() + Cluster.LEASE * 2 / 3;
        List<String> uids = List.copyOf(cluster.leaseUids);
        Term term = new Term(
                uids.get(0),
                uids.subList(1, uids.size()),
                cluster.transitions,
                wasReleased,
                cluster.mayBeCopy,
                termEnd);
        post(new Input.Renewed(term));
    }

    private void resign() {
        if (reachesApiServer() && equals(cluster.holder)) {
            cluster.holder = null;
            cluster.isReleased = machine.questions().standing().mayReleaseLease();
        }
        exit();
    }

    private void step() {
        List<Input> inputs = List.copyOf(inbox);
        List<Consumer<Questions>> asked = List.copyOf(questions);
        inbox.clear();
        questions.clear();
        inputs.forEach(input -> world.note(() -> "replica " + epoch + " of " + cluster.number + " takes " + input));
        List<Effect> effects = machine.step(time.now(), inputs);
        if (machine.questions().standing().title() == Standing.Title.REPLACED) {
            exit();
            return;
        }
        effects.forEach(this::carryOut);
        checkInvariants();
        asked.forEach(question -> question.accept(machine.questions()));
        if (machine.hasStopped()) {
            resign();
            return;
        }
        long next = machine.nextStep();
        world.oracle.require(next > time.now(), "operator spins", () -> "it asks for a step at " + next);
        if (next < timer || timer <= time.now()) {
            timer = next;
            after(Math.min(next - time.now(), Scheduler.millis(3_600_000)), () -> {
                if (timer == next) {
                    step();
                }
            });
        }
    }

    /** With a thousand agents that takes long, so such a seed does it in one step of many. */
    private void checkInvariants() {
        // A sabotaged operator is run only to see that another rule reports it.
        if (world.sabotage == Sabotage.NONE && ++steps % Math.max(1, world.agents / 10) == 0) {
            try {
                machine.checkInvariants();
            } catch (VerifyException broken) {
                world.oracle.require(false, "invariant broken", broken::getMessage);
            }
        }
    }

    private void carryOut(Effect effect) {
        world.onEffect.accept(effect);
        if (effect instanceof Effect.Request request) {
            world.oracle.require(++requestsUnderWay <= MOST_REQUESTS, "threads grow", () -> Journal.describe(request));
            after(time.random.nextInt(200_000) + world.sabotage.delayOf(request, time.now()), () -> send(request));
        } else if (effect instanceof Effect.StartProbe start) {
            prober.start(start);
        } else if (effect instanceof Effect.StopProbe stop) {
            prober.stop(stop.checkId());
        } else if (effect instanceof Effect.StartWatch start) {
            Object watch = new Object();
            watches.put(start.location(), watch);
            watch(start.location(), watch, null);
        } else if (effect instanceof Effect.StopWatch stop) {
            watches.remove(stop.location());
        } else if (effect instanceof Effect.LookUp lookUp) {
            prober.lookUp(lookUp.host());
        } else if (effect instanceof Effect.Publish publish) {
            controller.published(publish.workload(), publish.status());
        } else if (effect instanceof Effect.News news) {
            world.note(() -> "replica " + epoch + " tells " + news.workload() + ": " + news.message());
        } else if (effect instanceof Effect.Log line) {
            world.note(() ->
                    "replica " + epoch + " of " + cluster.number + " logs " + line.workload() + ": " + line.message());
            world.oracle.require(
                    line.level() != Level.ERROR,
                    "operator crashed",
                    () -> Throwables.getStackTraceAsString(line.fault()));
        }
    }

    /** @param seen null at its start */
    private void watch(String location, Object watch, @Nullable List<Entry> seen) {
        after(Scheduler.millis(World.WATCH_MILLIS), () -> {
            if (watch.equals(watches.get(location))) {
                List<Entry> now = world.consul.entriesOn(location);
                if (!now.equals(seen)) {
                    post(new Input.LocationChanged(location));
                }
                watch(location, watch, now);
            }
        });
    }

    /** The request reaches Consul after a delay, also if this process has ended by then. */
    private void send(Effect.Request request) {
        Wire.Fate fate = request instanceof Effect.Connect
                ? Wire.Fate.ANSWERED
                : seesConsul ? cluster.fates.get() : Wire.Fate.LOST;
        boolean mayWrite = isInTerm();
        Sending sending = new Sending(world, this, request);
        long delay = time.random.nextLong(cluster.longestDelay);
        time.after(delay, () -> {
            wire.fate = fate;
            wire.mayWrite = mayWrite;
            wire.onLanded = ofInstances -> world.landed(sending, ofInstances);
            wire.onLate = write -> time.after(time.between(TIMEOUT.toMillis(), 2 * TIMEOUT.toMillis() + 1000), () -> {
                // Without a resync, only its sender's watch finds it.
                if (world.hasResync() || (!sending.isOfFormerLeader() && request instanceof Effect.Write)) {
                    write.run();
                }
            });
            world.note(
                    () -> "replica " + epoch + " of " + cluster.number + " " + fate + " " + Journal.describe(request));
            Input answer = requests.make(request);
            boolean timesOut = wire.fate == Wire.Fate.LOST && (fate == Wire.Fate.LATE || time.oneIn(2));
            sending.givenUpAt = time.now() + (timesOut ? TIMEOUT.toNanos() - delay : 0);
            world.oracle.excuser.sent(sending, wire.fate != Wire.Fate.ANSWERED && wire.fate != Wire.Fate.LATE);
            after(timesOut ? TIMEOUT.toNanos() - delay : time.random.nextLong(cluster.longestDelay), () -> {
                requestsUnderWay--;
                post(answer);
            });
        });
    }
}
