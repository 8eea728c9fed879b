package dev.allocsync.e2e.faults;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.ByHand;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.ConsulProxy;
import dev.allocsync.e2e.rig.ConsulRequest;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Assumptions;

/** In catalog mode, a write that reaches Consul after the operator gave up on it changes nothing that is wanted. */
class LateWritesIT {
    private static final String SPEC = """
            allocations: [{name: main, address: 127.0.0.1}]
            services: [{name: %s, port: %d, checks: [{type: tcp, interval: 200ms, timeout: 1m}]}]
            """;

    @EndToEnd
    void writesThatArriveLateUndoNothing(Rig rig) {
        Stage stage =
                rig.stage(Mode.CATALOG).set("ALLOCSYNC_REQUEST_TIMEOUT", "1s").start();
        TcpTarget app = rig.tcp();
        Workload web = stage.apply("web", SPEC.formatted("blue", app.port())).awaitReady();
        stage.await("blue", "passing");
        Consumer<String> renameTo =
                name -> web.apply(SPEC.formatted(name, app.port())).awaitReady();

        // The removal is repeated, and the name comes back.
        AtomicBoolean first = new AtomicBoolean(true);
        holdWhile(stage, request -> removes("blue", request) && first.getAndSet(false), held -> {
            renameTo.accept("green");
            renameTo.accept("blue");
        });

        // The name comes back before any removal has landed, so there is nothing newer to write.
        holdWhile(stage, request -> removes("blue", request), held -> {
            web.apply(SPEC.formatted("green", app.port()));
            held.awaitHits(1);
            renameTo.accept("blue");
        });

        // The same with health.
        holdWhile(stage, request -> request.isWrite() && request.mentions("\"critical\""), held -> {
            app.stop();
            held.awaitHits(1);
            app.start();
            app.awaitProbes(2);
            stage.awaitResyncs(2);
        });
    }

    @EndToEnd
    void anInstanceWithTaggedAddressesDoesNotShieldItsBatchFromRevocation(Rig rig) {
        Stage stage =
                rig.stage(Mode.CATALOG).set("ALLOCSYNC_REQUEST_TIMEOUT", "1s").start();
        String spec = """
                allocations: [{name: main, address: 127.0.0.1}]
                services: [{name: blue, port: 80}, %s]
                """.formatted(IntStream.range(0, 20)
                .mapToObj("{name: far-%d, port: 80, taggedAddresses: {wan: 127.0.0.2}}"::formatted)
                .collect(joining(",")));
        Workload web = stage.apply("web", spec).awaitReady();

        holdWhile(stage, request -> removes("blue", request), held -> {
            web.apply("services: []");
            held.awaitHits(1);
            web.apply(spec).awaitReady();
        });
    }

    @EndToEnd
    void aStrangersCheckWithTheInstancesOwnIdBlocksNoWrite(Stage stage) {
        Workload web = stage.apply("web", "{allocations: [{name: main, address: 127.0.0.1}], services: [{name: twin}]}")
                .awaitReady();
        Instance instance = stage.instance("twin");
        new ByHand(stage).addCheck(instance, instance.id(), "passing");
        stage.awaitResyncs(2);

        web.delete().awaitGone();

        assertThat(stage.instances("twin")).isEmpty();
    }

    /** Its servers may disagree on an entry's index, so a write that named one could split the catalog. */
    @EndToEnd
    void aConsulBefore19GetsNoWriteThatNamesAnIndex(Rig rig) {
        Consul old = rig.consul(new Consul.Options().undisguised());
        Assumptions.assumeTrue(old.send("GET", "/v1/status/leader", "")
                .headers()
                .firstValue(Consul.HEADER_OF_1_9)
                .isEmpty());
        Stage stage = rig.stage(Mode.CATALOG).consul(old).start();
        TcpTarget app = rig.tcp();

        Workload web = stage.apply("web", SPEC.formatted("blue", app.port())).awaitReady();
        stage.await("blue", "passing");
        web.apply(SPEC.formatted("green", app.port())).awaitReady().delete().awaitGone();

        assertThat(stage.instances()).isEmpty();
        assertThat(stage.proxy().writes("_allocsync-"))
                .isNotEmpty()
                .noneMatch(write -> write.body().matches(".*\"ModifyIndex\":[1-9].*"));
    }

    private static boolean removes(String service, ConsulRequest request) {
        return request.mentions("\"delete") && request.mentions("_allocsync-" + service);
    }

    /** Lets the held writes go on after the story. Consul's index for the service shows that they changed nothing. */
    private static void holdWhile(Stage stage, Predicate<ConsulRequest> which, Consumer<ConsulProxy.Rule> story) {
        Set<ConsulRequest> unended = ConcurrentHashMap.newKeySet();
        stage.proxy().onEnd((request, status) -> unended.remove(request));
        String before;
        try (var held = stage.proxy().inject(request -> which.test(request) && unended.add(request), Fault.hold())) {
            story.accept(held);
            assertThat(unended).as("held writes").isNotEmpty();
            before = indexOfBlue(stage);
        }
        eventually(() -> assertThat(unended).isEmpty());
        assertThat(indexOfBlue(stage)).as("the index of the service").isEqualTo(before);
        assertThat(stage.passing("blue")).hasSize(1);
    }

    private static String indexOfBlue(Stage stage) {
        return stage.consul()
                .send("GET", "/v1/health/service/blue", "")
                .headers()
                .firstValue("X-Consul-Index")
                .orElseThrow();
    }
}
