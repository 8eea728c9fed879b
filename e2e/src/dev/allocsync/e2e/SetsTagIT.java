package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Guide;
import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.Event;
import java.util.List;
import java.util.Map;

class SetsTagIT {
    @InBothModes(andAgent = true)
    void theGuidesNamesFollowAFailover(Stage stage, Rig rig) {
        int port = Ports.free();
        List<String> ips = List.of(Pods.newIp(), Pods.newIp());
        List<HttpTarget> members = ips.stream().map(ip -> rig.http(ip, port)).toList();
        play(members.get(0), "primary");
        play(members.get(1), "replica");
        for (int i = 0; i < ips.size(); i++) {
            stage.pods().run(Pods.pod("db-" + i, Map.of("app", "orders-db"), Map.of()), ips.get(i));
        }
        Guide guide = Guide.open(stage, "database-primary.md")
                .swap("kubectl apply", "kubectl -n " + stage.namespace().name() + " apply")
                .swap("8008", port)
                .swap("127.244.1.30", "FIRST")
                .swap("127.244.2.30", ips.get(1))
                .swap("FIRST", ips.get(0))
                .swap("interval: 2s", "interval: 200ms, timeout: 30s");
        guide.follow("Register the members");
        Workload workload = stage.namespace().workload("orders-db");
        workload.await("Healthy", "True");

        String edit = "[{\"op\": \"replace\", \"path\": \"/spec/services/0/checks/1/path\", \"value\": \"/typo\"}]";
        members.forEach(member -> member.answer("/typo", 404));
        stage.namespace()
                .kubectl("patch", "cwl", "orders-db", "--type=json", "-p", edit)
                .orThrow();
        assertThat(workload.awaitNotReady("Held")).contains("checks[1].setsTag", "db-0", "404");

        Invariant.throughout(
                () -> {
                    List<Instance> passing = stage.passing("orders-db");
                    assertThat(passing).hasSize(2);
                    assertThat(passing)
                            .filteredOn(one -> one.tags().contains("primary"))
                            .hasSizeLessThan(2);
                },
                () -> {
                    play(members.get(0), "replica");
                    play(members.get(1), "primary");
                    guide.follow("After a failover");
                });
        assertThat(stage.consul().get("/v1/health/checks/orders-db").findValues("ServiceTags"))
                .as("the tags on the checks, which some proxies read")
                .map(Object::toString)
                .containsOnly("[\"primary\"]", "[\"replica\"]");

        play(members.get(1), "replica");
        eventually(() -> assertThat(workload.events())
                .filteredOn(event -> event.getReason().equals("NoTagHolder"))
                .extracting(Event::getMessage)
                .anySatisfy(message -> assertThat(message).contains("\"primary\"", "db-1", "503")));
        eventually(() -> assertThat(stage.passing("orders-db"))
                .extracting(Instance::tags)
                .containsExactly(List.of("replica"), List.of("replica")));
        stage.awaitResyncs(1);
        int writes = stage.proxy().writes("orders-db").size();
        stage.awaitResyncs(2);
        assertThat(stage.proxy().writes("orders-db")).hasSize(writes);
    }

    /** No transaction can hold tagged addresses, and an agent keeps a drain's reason in what a registration resets. */
    @InBothModes
    void aChangeOfTagsKeepsTaggedAddressesAndADrain(Stage stage, Rig rig) {
        HttpTarget member = rig.http();
        stage.apply("wan-db", """
                maintenance: new disk
                allocations: [{name: vm, address: 127.0.0.1}]
                services:
                  - name: wan-db
                    port: %d
                    tags: [sql]
                    taggedAddresses: {wan: "127.0.0.7"}
                    checks: [{type: http, interval: 200ms, timeout: 30s, setsTag: primary}]
                """.formatted(member.port()));
        eventually(() -> assertThat(stage.instance("wan-db").tags()).containsExactly("sql", "primary"));

        member.answer(429);

        eventually(() -> assertThat(stage.instance("wan-db").tags()).containsExactly("sql"));
        Instance instance = stage.instance("wan-db");
        assertThat(instance.json().at("/TaggedAddresses/wan/Address").asText()).isEqualTo("127.0.0.7");
        assertThat(instance.checks()).extracting(Instance.Check::output).containsExactly("new disk");
    }

    private static void play(HttpTarget member, String role) {
        List.of("primary", "replica").forEach(one -> member.answer("/" + one, one.equals(role) ? 200 : 503));
    }
}
