package dev.allocsync.sync;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.consul.Access;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.Member;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Install;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.resolve.Specs;
import dev.allocsync.sync.machine.SyncMachine;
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
import java.util.stream.IntStream;

/** Drives the machine by hand: a test gives the inputs, and answers each request when it chooses to. */
final class Script {
    static final String NODE = "allocsync-c1";

    final SyncMachine machine = new SyncMachine(
            new SyncSettings(
                    new Install("c1", CheckTargets.parse("127.0.0.0/8"), Specs.INSTALL.features()),
                    Duration.ofSeconds(30),
                    Duration.ofSeconds(10),
                    false,
                    false,
                    Duration.ofMinutes(1),
                    List.of(),
                    Duration.ofSeconds(30),
                    Instant.EPOCH),
            new SplittableRandom(1));

    /** Those that have not been answered, the oldest first. */
    final List<Effect.Request> requests = new ArrayList<>();

    final List<Effect> effects = new ArrayList<>();
    final Map<String, Entry> consul = new LinkedHashMap<>();

    private Layout layout;
    private final Map<String, Long> generations = new HashMap<>();
    private String maintenance = "";
    private long now = 1;

    /** A batch holds two instances with a check each, and one edit is written at a time to each location. */
    Script(Layout.Policy policy, int capacity) {
        this(policy, capacity, 4);
    }

    Script(Layout.Policy policy, int capacity, int batchSize) {
        this(policy, capacity, batchSize, Layout.AgentUse.NONE, List.of());
    }

    /** In nodes mode. */
    Script(List<Member> members) {
        this(Layout.Policy.GATHER, 0, 4, Layout.AgentUse.EACH_NODE, members);
    }

    private Script(Layout.Policy policy, int capacity, int batchSize, Layout.AgentUse agentUse, List<Member> members) {
        layout = new Layout(
                List.of(NODE), policy, capacity, batchSize, 1, agentUse, members, Token.parse("test", ""), "");
        step();
        answerReads();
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

    static WorkloadKey key(String workload) {
        return new WorkloadKey("shop", workload);
    }

    void step(Input... inputs) {
        for (Effect effect : machine.step(++now, List.of(inputs))) {
            effects.add(effect);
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
        step(new Input.Declare(
                new Declaration(key(workload), version, Desired.NOTHING, true, Set.of(), Set.of(), Access.OPERATOR)));
    }

    /** The writes under way, each as its changes, such as {@code Register web/p0 passing}. */
    List<String> writes() {
        return pending(Effect.Write.class).stream()
                .map(write -> write.items().stream()
                        .map(Effect.Write.Item::change)
                        .map(change -> change.getClass().getSimpleName() + " "
                                + change.entry().definition().name() + "/"
                                + change.entry().allocation() + " "
                                + change.entry().ownHealth().word())
                        .collect(joining(", ")))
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

    /** Lets the write under way with that index succeed. */
    void finish(int index) {
        Effect.Write write = pending(Effect.Write.class).get(index);
        for (Effect.Write.Item item : write.items()) {
            Entry entry = item.change().entry();
            consul.compute(
                    entry.location() + entry.id(),
                    (id, old) -> item.change() instanceof Change.Deregister ? null : entry);
        }
        answer(write, change -> Location.Outcome.done(change, change.entry()));
    }

    void fail(int index, ConsulFailure.Kind kind) {
        answer(
                pending(Effect.Write.class).get(index),
                change -> Location.Outcome.failed(change, new ConsulFailure(kind, "no")));
    }

    /** Answers everything but the confirmation of a deletion, until nothing is left to do. */
    void settle() {
        for (answerReads(); !writes().isEmpty(); answerReads()) {
            finish(0);
        }
    }

    void answerReads() {
        while (!pending(Effect.Survey.class).isEmpty()
                || !pending(Effect.Read.class).isEmpty()) {
            answerSurveys();
            pending(Effect.Read.class).forEach(read -> answer(read, at(read.location())));
        }
    }

    /** From a survey that starts now. */
    void surveyFinds(List<Member> members) {
        layout = new Layout(
                layout.locations(),
                layout.policy(),
                layout.capacity(),
                layout.batchSize(),
                layout.lanes(),
                layout.agentUse(),
                members,
                layout.token(),
                "");
        step(new Input.MembersChanged());
        answerSurveys();
    }

    void answerSurveys() {
        if (requests.removeIf(Effect.Survey.class::isInstance)) {
            step(new Input.Surveyed(layout));
        }
    }

    void answer(Effect.Read read, List<Entry> entries) {
        requests.remove(read);
        step(new Input.Read(read.location(), entries));
    }

    List<Entry> at(String location) {
        return consul.values().stream()
                .filter(entry -> entry.location().equals(location))
                .toList();
    }

    private void answer(Effect.Write write, Function<Change, Location.Outcome> outcome) {
        requests.remove(write);
        step(new Input.Written(write, Lists.transform(write.items(), item -> outcome.apply(item.change())), Set.of()));
    }

    private Input declaring(
            String workload, String service, List<Allocation> allocations, boolean complete, Set<String> gone) {
        WorkloadSpec spec = new KubernetesSerialization()
                .unmarshal(maintenance + "podSelector: {}\nservices: [" + service + "]", WorkloadSpec.class);
        Desired desired = new Resolver(Specs.INSTALL, key(workload), spec).resolve(allocations);
        Declaration.Version version = new Declaration.Version(workload, generations.get(workload), false);
        return new Input.Declare(
                new Declaration(key(workload), version, desired, complete, gone, Set.of(), Access.OPERATOR));
    }
}
