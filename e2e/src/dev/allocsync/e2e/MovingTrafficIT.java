package dev.allocsync.e2e;

import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Guide;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import java.util.List;
import java.util.Map;

/** Each of the guide's clusters is a namespace with an operator of its own, and the VM's agent is the first server. */
class MovingTrafficIT {
    @EndToEnd
    @LongTest
    void theGuideGivesTheOutputThatItShows(Rig rig) {
        List<Consul> datacenters = Consul.startDatacenters();
        datacenters.forEach(rig::own);
        // Consumers and the administrator share the anonymous token.
        Consul primary = datacenters.get(0);
        String accessor = primary.token("""
                service "orders" { policy = "write" } query "orders" { policy = "write" } node_prefix "" { policy = "read" }
                agent_prefix "" { policy = "read" }
                """).accessor();
        primary.put(
                "/v1/acl/token/00000000-0000-0000-0000-000000000002",
                "{\"Policies\": %s}"
                        .formatted(primary.get("/v1/acl/token/" + accessor).path("Policies")));
        Stage east = cluster(rig, "east", primary, "127.244.1.80");
        Stage west = cluster(rig, "west", datacenters.get(1), "127.245.1.80");
        primary.put("/v1/agent/service/register", """
                {"Name": "orders", "Address": "127.0.1.5", "Port": 8080, "Weights": {"Passing": 9, "Warning": 1}}
                """);
        Guide guide = Guide.open(east, "moving-traffic.md")
                .swap("--context east", "--namespace " + east.namespace().name())
                .swap("--context west", "--namespace " + west.namespace().name());

        guide.follow("Add the Pods beside the VMs");
        guide.follow("Take the VMs out");
        guide.follow("Add a cluster to fail over to");
        guide.follow("Move to that cluster, and back");
    }

    private static Stage cluster(Rig rig, String id, Consul consul, String podIp) {
        Stage stage = rig.stage(Mode.CATALOG)
                .consul(consul)
                .set("ALLOCSYNC_CLUSTER_ID", id)
                .set("CONSUL_HTTP_TOKEN", consul.rootToken())
                .start();
        stage.pods().run(Pods.pod("orders-0", Map.of("app", "orders"), Map.of("http", 8080)), podIp);
        return stage;
    }
}
