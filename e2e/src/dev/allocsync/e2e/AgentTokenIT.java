package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.ConsulRelease;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;

class AgentTokenIT {
    private static final String SPEC = """
            allocations: [{name: web-0, address: 127.0.0.1, maintenance: "%s"}]
            services: [{name: %s, port: 1}]
            """;

    @EndToEnd
    void anAgentThatMayNotWriteItsNodeLeavesNothingBehindInTheCatalog(Rig rig) {
        assumeTrue(ConsulRelease.underTest().isAtLeast(1, 15), "an older agent removes with the service's token");
        Consul consul = rig.consul(new Consul.Options().acls());
        String readsNodes = "node_prefix \"\" { policy = \"read\" }";
        consul.put(
                "/v1/agent/token/agent",
                Json.object().put("Token", consul.token(readsNodes).secret()).toString());
        Stage stage = rig.stage(Mode.AGENT)
                .consul(consul)
                .set(
                        "CONSUL_HTTP_TOKEN",
                        consul.token(readsNodes + " service_prefix \"\" { policy = \"write\" }")
                                .secret())
                .start();
        Workload web = stage.apply("web", SPEC.formatted("", "blue")).awaitReady();

        web.apply(SPEC.formatted("", "green"));
        eventually(() ->
                assertThat(stage.instances()).extracting(Instance::service).containsExactly("green"));
        web.apply(SPEC.formatted("", "blue"));
        eventually(() ->
                assertThat(stage.instances()).extracting(Instance::service).containsExactly("blue"));

        // The end of a drain removes a check.
        web.apply(SPEC.formatted("a new disk", "blue"));
        eventually(() -> assertThat(stage.passing("blue")).isEmpty());
        web.apply(SPEC.formatted("", "blue")).awaitReady();
        stage.await("blue", "passing");

        web.delete().awaitGone();
        assertThat(stage.instances()).isEmpty();
        assertThat(consul.log()).contains("Service deregistration blocked", "Check deregistration blocked");
    }
}
