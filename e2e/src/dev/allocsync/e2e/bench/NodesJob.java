package dev.allocsync.e2e.bench;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.Machine;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Stage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;

/** Nodes mode with real client agents, each on a loopback address of its own. */
final class NodesJob {
    private static final int AGENTS = 10;
    private static final int COUNT = Lab.size(1000);
    private static final String JOB = "1,000 instances on 10 agents";

    private final Lab lab;
    private final int agentPort = Ports.free();
    private final List<String> addresses = new ArrayList<>();
    private final List<Consul> agents = new ArrayList<>();

    private NodesJob(Lab lab) {
        this.lab = lab;
    }

    static void run(Lab lab, Results results) throws Exception {
        new NodesJob(lab).measure(results);
    }

    private void measure(Results results) throws Exception {
        addAgents();
        Stage stage = lab.setup(Mode.NODES, List.of())
                .set("ALLOCSYNC_AGENT_PORT", Integer.toString(agentPort))
                .start();
        results.time(JOB, "allocsync", Samples.of(2, 3, round -> {
            lab.clear(stage.namespace());
            Lab.awaitInstances(stage, 0);
            return lab.timeToRegister(stage, COUNT, COUNT, () -> lab.api.create(stage.namespace(), "bulk", workload()));
        }));
        results.note("at rest on 10 agents", "allocsync", atRest(stage));
        lab.clear(stage.namespace());
        long threads = (long) stage.operator().metric("jvm_threads_peak_threads");
        stage.operator().kill();
        results.time(JOB, "floor", Samples.of(1, 3, round -> {
            Duration took = lab.timeToRegister(
                    COUNT,
                    () -> onEachAgent((agent, i) ->
                            agent.put("/v1/agent/service/register", Loads.agentRegistration(i, "bulk", lab.port))));
            onEachAgent((agent, i) -> agent.put("/v1/agent/service/deregister/" + Loads.id(i), ""));
            lab.awaitEmpty();
            return took;
        }));
        results.ratio(JOB, "floor", 1.25);

        addAgents();
        stage.operator().start();
        lab.register(stage, workload());
        eventually(
                Lab.LONG,
                () -> assertThat(stage.operator().metric("allocsync_agents", "state=\"ok\""))
                        .isEqualTo(2 * AGENTS));
        results.note(
                "the most threads with 10 agents, and then with 20",
                "allocsync",
                threads + " and " + (long) stage.operator().metric("jvm_threads_peak_threads"));
    }

    private void addAgents() {
        for (int i = 0; i < AGENTS; i++) {
            String address = Machine.newAddress();
            addresses.add(address);
            lab.rig.tcp(address, lab.port);
            agents.add(lab.rig.own(Consul.startClient(
                    List.of(lab.consul),
                    options -> options.nodeName("vm-" + addresses.size())
                            .address(address)
                            .httpPort(agentPort))));
        }
    }

    private String workload() {
        return Loads.workload(COUNT, lab.port, lab.port, i -> addresses.get(i % addresses.size()));
    }

    /** One request at a time to each agent, and all agents at once. */
    private void onEachAgent(ObjIntConsumer<Consul> request) {
        Api.inParallel(
                AGENTS,
                AGENTS,
                number -> IntStream.range(0, COUNT)
                        .filter(i -> i % AGENTS == number)
                        .forEach(i -> request.accept(agents.get(number), i)));
    }

    /** Counts second by second, to show how the reads are spread. */
    private static String atRest(Stage stage) {
        long writes = Lab.requests(stage, "write");
        long first = Lab.requests(stage, "read");
        long last = first;
        long most = 0;
        for (int second = 0; second < Lab.SYNC_INTERVAL.toSeconds(); second++) {
            Uninterruptibles.sleepUninterruptibly(Duration.ofSeconds(1));
            long now = Lab.requests(stage, "read");
            most = Math.max(most, now - last);
            last = now;
        }
        return "%d writes and %d reads in %d s, at most %d in one second"
                .formatted(Lab.requests(stage, "write") - writes, last - first, Lab.SYNC_INTERVAL.toSeconds(), most);
    }
}
