package dev.allocsync.sync;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Collections2;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.consul.Access;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.Member;
import dev.allocsync.consul.Tokens;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Install;
import dev.allocsync.model.Network;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Peers;
import dev.allocsync.model.Target;
import dev.allocsync.model.Term;
import dev.allocsync.model.Verdict;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.resolve.Specs;
import dev.allocsync.sim.FakeConsul;
import dev.allocsync.sync.machine.SyncMachine;
import dev.allocsync.sync.run.Requests;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Drives the machine by hand: a test gives the inputs, and chooses when each request is answered, and whether by the fake
 * Consul or by a failure. The machine's invariants are checked after each step.
 */
final class Script {
    static final String NODE = "allocsync-c1";

    final FakeConsul consul;
    final SyncMachine machine;

    /** Those that have not been answered, the oldest first. */
    final List<Effect.Request> requests = new ArrayList<>();

    final List<Effect> effects = new ArrayList<>();

    /** Every input and effect, in words. */
    final List<String> transcript = new ArrayList<>();

    /** Which addresses of a peer accept connections. */
    Predicate<Target> answers = target -> true;

    private final Setup setup;
    private final Requests toConsul;
    private final Map<String, Long> generations = new HashMap<>();
    private List<Member> members;
    private String maintenance = "";
    private long now = 1;

    /** By default a batch holds two instances with a check each, and one edit is written at a time to each location. */
    static final class Setup {
        private FakeConsul consul = new FakeConsul();
        private String cluster = "c1";
        private Layout.Policy policy = Layout.Policy.GATHER;
        private int capacity;
        private int batchSize = 4;
        private List<Member> members = List.of();
        private boolean isElected;
        private boolean hasNodes;
        private Peers peers = Peers.NONE;

        Setup filling(int instancesOnEachNode) {
            policy = Layout.Policy.FILL;
            capacity = instancesOnEachNode;
            return this;
        }

        Setup batchSize(int size) {
            batchSize = size;
            return this;
        }

        Setup on(FakeConsul shared) {
            consul = shared;
            return this;
        }

        /** In nodes mode. */
        Setup members(List<Member> agents) {
            members = agents;
            return this;
        }

        /** It writes nothing until it has been given a term, and owns its first node. */
        Setup elected(FakeConsul shared, String clusterId, String... guarded) {
            on(shared);
            cluster = clusterId;
            isElected = true;
            hasNodes = true;
            peers = Peers.of(List.of(guarded));
            return this;
        }

        Setup guardingAll() {
            peers = Peers.ALL;
            return this;
        }

        /** It reads its first node, as an elected one does, but has no Lease. */
        Setup unelected(FakeConsul shared) {
            hasNodes = true;
            return on(shared);
        }

        Script start() {
            Script script = startUnanswered();
            script.answerReads();
            return script;
        }

        Script startUnanswered() {
            return new Script(this);
        }
    }

    private Script(Setup setup) {
        this.setup = setup;
        consul = setup.consul;
        members = setup.members;
        members.forEach(consul::join);
        machine = new SyncMachine(
                new SyncSettings(
                        install(),
                        Duration.ofSeconds(30),
                        Duration.ofSeconds(10),
                        setup.hasNodes,
                        setup.isElected,
                        Duration.ofMinutes(1),
                        setup.peers,
                        Duration.ofSeconds(30),
                        Instant.EPOCH),
                new SplittableRandom(1));
        toConsul = new Requests(
                consul.registryOf(setup.cluster),
                () -> Tokens.OPERATORS,
                (targets, timeout) -> Set.copyOf(Collections2.filter(targets, answers::test)));
        step();
    }

    static Setup setup() {
        return new Setup();
    }

    static Allocation pod(String name, boolean ready) {
        Allocation model = Specs.pod("127.0.0." + (1 + Math.floorMod(name.hashCode(), 250)), ready);
        return Allocation.builder(name, model.host(), model.origin())
                .driver(model.driver())
                .autoAdvertise(true)
                .build();
    }

    static List<Allocation> pods(int count) {
        return IntStream.range(0, count)
                .mapToObj(number -> pod("p" + number, true))
                .toList();
    }

    static Allocation listed(String name, String address) {
        return Allocation.builder(name, new Network(address, Map.of(), ""), new Origin.Listed(0))
                .build();
    }

    static WorkloadKey key(String workload) {
        return new WorkloadKey("shop", workload);
    }

    /** Lets the time pass for all of them, second by second, with each request answered at once. */
    static void run(Duration time, Script... scripts) {
        for (long second = 0; second < time.toSeconds(); second++) {
            for (Script script : scripts) {
                script.pass(Duration.ofSeconds(1));
                script.answerAll();
            }
        }
    }

    void step(Input... inputs) {
        Stream.of(inputs).forEach(input -> transcript.add("in   " + Words.of(input)));
        for (Effect effect : machine.step(++now, List.of(inputs))) {
            effects.add(effect);
            Words.of(effect).ifPresent(words -> transcript.add("out  " + words));
            if (effect instanceof Effect.Request request) {
                requests.add(request);
            }
        }
        machine.checkInvariants();
    }

    void pass(Duration time) {
        now += time.toNanos();
        step();
    }

    /** Gives it a term of that Lease, which nobody has released. */
    void lead(String lease, int transitions, Duration term) {
        step(new Input.Renewed(new Term(lease, List.of(), transitions, false, false, now + term.toNanos())));
    }

    /** Gives it a long term of a Lease that it has never seen renewed. */
    void leadUnseen(String lease, int transitions) {
        step(new Input.Renewed(new Term(lease, List.of(), transitions, false, true, Long.MAX_VALUE / 2)));
    }

    Standing standing() {
        return machine.questions().standing();
    }

    /** Sets {@code spec.maintenance} for the declarations that follow; empty ends it. */
    void drain(String reason) {
        maintenance = reason.isEmpty() ? "" : "maintenance: " + reason + "\n";
    }

    /** Declares a new version. */
    void edit(String workload, String service, List<Allocation> allocations) {
        generations.merge(workload, 1L, Long::sum);
        step(declaring(workload, service, allocations, true, Set.of()));
    }

    void podChanges(String workload, String service, Allocation pod) {
        step(declaring(workload, service, List.of(pod), false, Set.of()));
    }

    void podGoes(String workload, String pod) {
        step(declaring(workload, "{name: any}", List.of(), false, Set.of(pod)));
    }

    void delete(String workload) {
        Declaration.Version version =
                new Declaration.Version(workload, generations.merge(workload, 1L, Long::sum), true);
        step(new Input.Declare(new Declaration(
                key(workload), version, Desired.NOTHING, true, Set.of(), Set.of(), Access.OPERATOR, null)));
    }

    /** Gives that result for each probe that was ever started for the allocation. */
    void probe(String allocation, Health status) {
        step(seen(Effect.StartProbe.class).stream()
                .filter(probe -> probe.allocation().equals(allocation))
                .map(probe -> probed(probe, status))
                .toArray(Input[]::new));
    }

    /** Gives each probe that is running its result. */
    void probeRunning(Function<Effect.StartProbe, Health> result) {
        Map<String, Effect.StartProbe> running = new LinkedHashMap<>();
        for (Effect effect : effects) {
            if (effect instanceof Effect.StartProbe start) {
                running.put(start.checkId(), start);
            } else if (effect instanceof Effect.StopProbe stop) {
                running.remove(stop.checkId());
            }
        }
        step(running.values().stream()
                .map(probe -> probed(probe, result.apply(probe)))
                .toArray(Input[]::new));
    }

    private static Input probed(Effect.StartProbe probe, Health status) {
        return new Input.Probed(
                probe.workload(),
                probe.allocation(),
                probe.checkId(),
                Verdict.known(status, status == Health.PASSING ? "" : "refused"));
    }

    /** The writes under way, each as its changes, such as {@code Register web/p0 passing}. */
    List<String> writes() {
        return Lists.transform(pending(Effect.Write.class), Words::changesOf);
    }

    /** What Consul holds, such as {@code web/p0 passing}. */
    List<String> instances() {
        return Lists.transform(consul.entries(), Words::of);
    }

    List<Entry> at(String location) {
        return consul.entries().stream()
                .filter(entry -> entry.location().equals(location))
                .toList();
    }

    <T> List<T> pending(Class<T> kind) {
        return requests.stream().filter(kind::isInstance).map(kind::cast).toList();
    }

    <T> List<T> seen(Class<T> kind) {
        return effects.stream().filter(kind::isInstance).map(kind::cast).toList();
    }

    SyncStatus status(String workload) {
        return Iterables.getLast(Iterables.filter(
                        seen(Effect.Publish.class),
                        publish -> publish.workload().equals(key(workload))))
                .status();
    }

    InstallStatus installStatus() {
        return Iterables.getLast(seen(Effect.PublishInstall.class)).status();
    }

    /** Lets Consul answer it. */
    void answer(Effect.Request request) {
        answer(request, request instanceof Effect.Survey ? new Input.Surveyed(layout()) : toConsul.make(request));
    }

    void answer(Effect.Request request, Input answer) {
        assertThat(requests.remove(request)).as("%s is under way", request).isTrue();
        step(answer);
    }

    /** Lets the write under way with that index succeed. */
    void finish(int index) {
        answer(pending(Effect.Write.class).get(index));
    }

    /** Lets it fail, and change nothing. */
    void fail(int index, ConsulFailure.Kind kind) {
        Effect.Write write = pending(Effect.Write.class).get(index);
        ConsulFailure failure = new ConsulFailure(kind, "no");
        answer(
                write,
                new Input.Written(
                        write,
                        Lists.transform(write.items(), item -> Location.Outcome.failed(item.change(), failure)),
                        Set.of()));
    }

    void answerSurveys() {
        pending(Effect.Survey.class).forEach(this::answer);
    }

    void answerReads() {
        answerWhile(request -> request instanceof Effect.Survey
                || request instanceof Effect.ListSyncedServices
                || request instanceof Effect.Read
                || request instanceof Effect.ReadHealth);
    }

    /** Answers reads and writes until nothing is left to do. */
    void settle() {
        for (answerReads(); !writes().isEmpty(); answerReads()) {
            finish(0);
        }
    }

    void answerAll() {
        answerWhile(request -> true);
    }

    /** From a survey that starts now. */
    void surveyFinds(List<Member> listed) {
        members = listed;
        step(new Input.MembersChanged());
        answerSurveys();
    }

    private void answerWhile(Predicate<Effect.Request> which) {
        while (requests.stream().anyMatch(which)) {
            requests.stream().filter(which).toList().forEach(this::answer);
        }
    }

    private Layout layout() {
        Layout.AgentUse agentUse = setup.members.isEmpty() ? Layout.AgentUse.NONE : Layout.AgentUse.EACH_NODE;
        return new Layout(
                consul.nodesOf(setup.cluster),
                setup.policy,
                setup.capacity,
                setup.batchSize,
                1,
                agentUse,
                members,
                Tokens.OPERATORS,
                "");
    }

    private Install install() {
        return Install.of(setup.cluster, CheckTargets.parse("127.0.0.0/8"), Set.of());
    }

    private Input declaring(
            String workload, String service, List<Allocation> allocations, boolean complete, Set<String> gone) {
        WorkloadSpec spec = new KubernetesSerialization()
                .unmarshal(maintenance + "podSelector: {}\nservices: [" + service + "]", WorkloadSpec.class);
        Desired desired = new Resolver(install(), key(workload), spec).resolve(allocations);
        Declaration.Version version = new Declaration.Version(workload, generations.get(workload), false);
        return new Input.Declare(
                new Declaration(key(workload), version, desired, complete, gone, Set.of(), Access.OPERATOR, null));
    }
}
