package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.ConsulProxy;
import dev.allocsync.e2e.rig.ConsulRelease;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;

class ConsulServersIT {
    private static final String SPEC = "{allocations: [{name: main, address: 127.0.0.1}], services: [{name: %s}]}";

    /** Each proxy plays a server. Nothing listens at the first address. */
    @EndToEnd
    void aServerThatRefusesHangsIsBusyOrHasNoLeaderIsLeftForTheNext(Rig rig) {
        Stage stage =
                rig.stage(Mode.CATALOG).set("ALLOCSYNC_REQUEST_TIMEOUT", "3s").prepare();
        ConsulProxy first = stage.proxy();
        ConsulProxy second = rig.own(new ConsulProxy(stage.consul()));
        String addresses = "127.0.0.1:%d, %s,%s"
                .formatted(Ports.free(), first.url(), second.url().replace("127.0.0.1", "localhost"));
        stage.operator().set("CONSUL_HTTP_ADDR", addresses).start();
        Workload web = stage.apply("web", SPEC.formatted("one")).awaitReady();
        assertThat(first.writes("_allocsync-one")).isNotEmpty();

        try (var hang = first.inject(request -> true, Fault.hold())) {
            hang.awaitHits(1);
            web.apply(SPEC.formatted("two")).awaitReady();
            assertThat(second.writes("_allocsync-two")).isNotEmpty();
            int held = hang.hits();
            stage.awaitResyncs(2);
            assertThat(hang.hits()).as("requests to the server that hangs").isEqualTo(held);
        }

        try (var ignored = second.inject(request -> true, Fault.fail(429, "rate limit exceeded"))) {
            web.apply(SPEC.formatted("busy")).awaitReady();
            assertThat(first.writes("_allocsync-busy")).isNotEmpty();
        }

        first.inject(request -> true, Fault.fail(500, "No cluster leader"));
        web.apply(SPEC.formatted("three")).awaitReady();

        eventually(() ->
                assertThat(stage.instances()).extracting(Instance::service).containsExactly("three"));
        assertThat(stage.operator().metric("allocsync_consul_failovers_total")).isGreaterThanOrEqualTo(3);
        assertThat(stage.operator().log()).containsPattern("Using Consul at http://localhost.* timed out");
        assertThat(stage.operator()
                        .command("purge", "--dry-run")
                        .env("ALLOCSYNC_MODE", "agent")
                        .run()
                        .err())
                .contains("CONSUL_HTTP_ADDR: agent mode needs one agent");
    }

    @EndToEnd
    void aProxyThatDropsConsulsHeadersTurnsNothingOffInSilence(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG).features("upstreams").prepare();
        stage.proxy().dropConsulsHeaders();
        stage.operator().start();
        Imports imports = new Imports(stage.consul(), stage.namespace());

        stage.apply("web", SPEC.formatted("one"))
                .awaitReady()
                .apply(SPEC.formatted("two"))
                .awaitReady();
        stage.apply("client", "upstreams: [{service: db}]").awaitReady();
        imports.register("db", "192.0.2.1", 5432, "passing");

        imports.await("db", "192.0.2.1:5432");
        boolean isRecent = ConsulRelease.underTest().isAtLeast(1, 9);
        assertThat(stage.proxy().writes("delete-cas").isEmpty()).isEqualTo(!isRecent);
        assertThat(stage.operator().metric("allocsync_consul_conditional_writes"))
                .isEqualTo(isRecent ? 1 : 0);
        assertThat(stage.operator().log().contains("fencing are off")).isEqualTo(!isRecent);
        assertThat(stage.operator().log()).contains("Polling Consul");
        assertThat(stage.proxy().requests())
                .noneMatch(request -> request.query().contains("stale"));
    }
}
