package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Sets;
import dev.allocsync.e2e.rig.ByHand;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Several catalog nodes. Each test is a story, since every change of the setting costs a start. */
class SpreadIT {
    private static final int SERVICES = 10;
    private static final int MOST_ON_A_NODE = 350;
    private static final String SPREAD = "ALLOCSYNC_SPREAD";

    @EndToEnd
    @LongTest
    void aNewInstallSpreadsAndCanBeGatheredAndSpreadAgain(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG).start();
        Operator operator = stage.operator();
        int port = rig.tcp().port();
        Workload web = stage.apply("web", spec(0, 1, "old", port)).awaitReady();
        assertThat(node(stage, stage.node()).at("/Meta/allocsync-spread").asText())
                .isEqualTo("allowed");

        // It is no longer new after a restart, so the choice must have been recorded.
        operator.restart();
        web.apply(spec(0, 72, "old", port)).awaitReady();
        assertSpread(stage, 720);
        assertThat(node(stage, stage.node()).at("/Meta/allocsync-spread").asText())
                .isEqualTo("used");
        for (String name : stage.nodes()) {
            assertThat(node(stage, name).path("Address").asText()).isEmpty();
            assertThat(Json.stringMap(node(stage, name).path("Meta")))
                    .containsEntry("allocsync-cluster", stage.clusterId())
                    .containsEntry("external-source", "kubernetes")
                    .containsEntry("synthetic-node", "true");
        }

        Map<String, String> places = places(stage);
        String edited = spec(1, 72, "edited", port);
        web.apply(edited).awaitReady();
        assertThat(places).containsAllEntriesOf(places(stage));
        assertSpread(stage, 710);
        assertThat(operator.command(
                                "plan",
                                "--live",
                                "-f",
                                "-",
                                "-n",
                                stage.namespace().name())
                        .input("apiVersion: allocsync.dev/v1\nkind: ConsulWorkload\nmetadata: {name: web}\nspec:\n"
                                + edited.indent(2))
                        .run()
                        .orThrow())
                .doesNotContainPattern("(?m)^[-+~] ");

        withNoGap(stage, () -> {
            operator.set(SPREAD, "false").restart();
            eventually(() -> assertThat(stage.nodes()).containsExactly(stage.node()));
        });
        withNoGap(stage, () -> {
            operator.set(SPREAD, "true").restart();
            eventually(() -> assertSpread(stage, 710));
        });

        String shared = stage.nodes().get(1);
        assertThat(stage.nodes()).hasSizeGreaterThan(2);
        new ByHand(stage).register(shared, Json.object().put("ID", "stranger").put("Name", "stranger"));
        web.delete().awaitGone();
        eventually(() -> assertThat(stage.nodes()).containsExactly(stage.node(), shared));
        stage.awaitResyncs(2);
        assertThat(stage.consul().instances()).extracting(Instance::id).containsExactly("stranger");

        web.apply(spec(0, 40, "again", port)).awaitReady();
        assertSpread(stage, 400);
        operator.kill();
        assertThat(operator.command("purge", "--yes").run().orThrow()).contains("Removed 400 instances");
        assertThat(stage.consul().instances()).extracting(Instance::id).containsExactly("stranger");
    }

    @EndToEnd
    void anExistingInstallKeepsOneNode(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG).prepare();
        ObjectNode node = Json.object().put("Node", stage.node()).put("Address", "127.0.0.1");
        stage.consul().put("/v1/catalog/register", node.toString());
        stage.operator().start();

        stage.apply("web", spec(0, 40, "old", rig.tcp().port())).awaitReady();
        assertThat(stage.nodes()).containsExactly(stage.node());

        // Without its node, the workload's finalizer still shows that it is not new.
        stage.operator().kill();
        stage.consul().put("/v1/catalog/deregister", node.toString());
        stage.operator().start();
        eventually(() -> assertThat(stage.instances("web")).hasSize(400));
        assertThat(stage.nodes()).containsExactly(stage.node());
    }

    @EndToEnd
    @LongTest
    void underAclsItSpreadsOnlyWhenToldAndNeverTakesAHiddenNodeForEmpty(Rig rig) {
        Consul consul = rig.consul(new Consul.Options().acls());
        Stage stage = rig.stage(Mode.CATALOG).consul(consul).prepare();
        String prefix = "node_prefix \"" + stage.node() + ".\"";
        String oneNode =
                "service \"web\" { policy = \"write\" } node \"%s\" { policy = \"write\" }".formatted(stage.node());
        String allNodes = oneNode + " " + prefix + " { policy = \"write\" }";
        Consul.Token token = consul.token(allNodes);
        Operator operator =
                stage.operator().set("CONSUL_HTTP_TOKEN", token.secret()).start();
        int port = rig.tcp().port();

        // The operator has the rule, but its consumers may not.
        Workload web = stage.apply("web", spec(0, 40, "old", port)).awaitReady();
        assertThat(stage.nodes()).containsExactly(stage.node());

        consul.setRules(token, oneNode);
        int logged = operator.log().length();
        operator.set(SPREAD, "true").restart();
        web.apply(spec(0, 41, "old", port)).awaitReady();
        eventually(() -> assertThat(operator.log().substring(logged)).contains(prefix));
        assertThat(stage.instances("web")).hasSize(410);
        assertThat(stage.nodes()).containsExactly(stage.node());

        withNoGap(stage, () -> {
            consul.setRules(token, allNodes);
            operator.restart();
            eventually(() -> assertSpread(stage, 410));
            // The moves go on below the most that a node may have.
            stage.awaitResyncs(2);
            eventually(() -> assertSpread(stage, 410));
        });

        Map<String, String> places = places(stage);
        consul.setRules(token, oneNode);
        assertThat(web.awaitNotReady("PermissionDenied")).contains(prefix);
        operator.kill();
        web.apply(spec(0, 41, "edited", port));
        operator.start();
        assertThat(web.awaitNotReady("PermissionDenied")).contains(prefix);
        assertThat(places(stage)).isEqualTo(places);

        web.delete().awaitNotReady("PermissionDenied");
        assertThat(stage.instances("web")).isNotEmpty();
        consul.setRules(token, allNodes);
        web.awaitGone();
        assertThat(stage.instances()).isEmpty();
    }

    /** Every fourth allocation is at an address where nothing listens. */
    private static String spec(int from, int to, String tag, int port) {
        return IntStream.range(from, to)
                        .mapToObj(i -> "{name: a%d, address: 127.0.0.%d}".formatted(i, i % 4 == 3 ? 2 : 1))
                        .collect(joining(",", "allocations: [", "]\n"))
                + IntStream.rangeClosed(1, SERVICES)
                        .mapToObj(i ->
                                "{name: web, port: %d, tags: [%s], checks: [{type: tcp, port: %d, interval: 1h, timeout: 1m}]}"
                                        .formatted(i, tag, port))
                        .collect(joining(",", "services: [", "]"));
    }

    private static void assertSpread(Stage stage, int count) {
        List<Instance> instances = stage.instances("web");
        assertThat(instances.size()).isEqualTo(count);
        assertThat(instances.stream().collect(groupingBy(Instance::node, counting())))
                .allSatisfy((node, onIt) ->
                        assertThat(onIt).as("instances on %s", node).isLessThanOrEqualTo(MOST_ON_A_NODE));
    }

    /** Each instance is listed throughout, and every copy of it has its health. */
    private static void withNoGap(Stage stage, Runnable change) {
        eventually(() -> assertThat(stage.instances("web"))
                .allMatch(one -> one.isPassing() == one.address().equals("127.0.0.1")));
        Supplier<Set<String>> health = () -> stage.instances("web").stream()
                .map(one -> one.id() + " " + one.checks().size() + " " + one.health())
                .collect(toSet());
        Set<String> before = health.get();
        Invariant.throughout(
                () -> assertThat(Sets.symmetricDifference(before, health.get())).isEmpty(), change);
    }

    /** The node of each instance. A duplicate fails. */
    private static Map<String, String> places(Stage stage) {
        return stage.instances("web").stream().collect(toMap(Instance::id, Instance::node));
    }

    private static JsonNode node(Stage stage, String name) {
        return stage.consul().get("/v1/catalog/node/" + name).path("Node");
    }
}
