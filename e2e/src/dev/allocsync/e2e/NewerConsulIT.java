package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.allocsync.e2e.rig.ConsulRequest;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Scratch;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.List;

/** What the tests' own Consul lacks, with the proxy playing that part. */
class NewerConsulIT {
    private static final String SPEC = """
            allocations: [{name: web-0, address: 127.0.0.1}, {name: web-1, address: 127.0.0.2}]
            services: [{name: %s, port: 1, checks: [{type: tcp, interval: 1h}]}]
            """;

    @EndToEnd
    void everyRequestNamesTheNamespaceAndThePartitionAndNothingIsWrittenWithoutThem(Rig rig) {
        // In nodes mode one instance is on an agent, and the other on a catalog node.
        Stage stage = rig.stage(Mode.NODES)
                .set("CONSUL_NAMESPACE", "shop")
                .set("CONSUL_PARTITION", "east")
                .start();

        Workload web = stage.apply("web", SPEC.formatted("web"));

        assertThat(web.awaitNotReady("ConsulRefused"))
                .contains("Enterprise", "unset CONSUL_NAMESPACE and CONSUL_PARTITION");
        assertThat(stage.proxy().writes()).isEmpty();

        stage.proxy().poseAsEnterprise();
        web.awaitReady().delete().awaitGone();

        assertThat(stage.proxy().requests()).allMatch(request -> request.query().endsWith("ns=shop&partition=east"));
        assertThat(stage.proxy().writes())
                .extracting(ConsulRequest::path)
                .contains("/v1/txn", "/v1/agent/service/register");
        List<JsonNode> operations = stage.proxy().writes("/v1/txn").stream()
                .flatMap(write -> Json.parse(write.body()).valueStream())
                .toList();
        for (String kind : List.of("Node", "Service", "Check")) {
            assertThat(operations)
                    .filteredOn(operation -> operation.has(kind))
                    .isNotEmpty()
                    .extracting(operation -> operation.path(kind).path(kind))
                    .allSatisfy(object -> {
                        assertThat(object.path("Partition").asText()).isEqualTo("east");
                        assertThat(object.path("Namespace").asText()).isEqualTo(kind.equals("Node") ? "" : "shop");
                    });
        }
    }

    @EndToEnd
    void theOperatorsAuthMethodCanBeInTheDefaultNamespaceWhichAloneMayGiveItNodes(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG)
                .set("ALLOCSYNC_LOGIN_METHOD", "default/allocsync")
                .set(
                        "ALLOCSYNC_LOGIN_TOKEN_FILE",
                        Scratch.file("bearer", "bearer").toString())
                .prepare();
        stage.proxy().poseAsEnterprise();

        stage.operator()
                .command("purge", "--yes", "--consul-namespace", "shop", "--consul-partition", "east")
                .run();

        assertThat(stage.proxy().writes("/v1/acl/login")).isNotEmpty().allSatisfy(login -> {
            assertThat(login.query()).isEqualTo("ns=default&partition=east");
            assertThat(Json.parse(login.body()).path("AuthMethod").asText()).isEqualTo("allocsync");
        });
    }

    @EndToEnd
    void anUpstreamOfWhichAclsHideAPartSaysSoAndIsWatchedFor25SecondsAtMost(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG).features("upstreams").start();

        stage.apply("db", "{allocations: [{name: a, address: 192.0.2.1}], services: [{name: hidden-db, port: 1}]}");
        stage.await("hidden-db", "passing");
        stage.proxy().sayAclsFilter();

        Workload client = stage.apply("client", "{upstreams: [{service: hidden-db}]}");

        assertThat(client.awaitNotReady("PermissionDenied")).contains("hides some instances");
        eventually(() ->
                assertThat(client.status().at("/upstreams/0/endpoints").asInt()).isOne());
        eventually(() -> assertThat(stage.proxy().requests())
                .extracting(ConsulRequest::query)
                .filteredOn(query -> query.contains("wait="))
                .isNotEmpty()
                .allMatch(query -> query.contains("wait=25s")));
    }

    @EndToEnd
    void aRenameOfLetterCaseAloneUsesNoTransactionWhichConsul2WouldRefuse(Stage stage) {
        Workload web = stage.apply("web", SPEC.formatted("lettercase")).awaitReady();
        List<String> ids = stage.instances().stream().map(Instance::id).sorted().toList();

        web.apply(SPEC.formatted("LetterCase")).awaitReady();

        assertThat(stage.instances()).extracting(Instance::service).containsOnly("LetterCase");
        assertThat(stage.instances()).extracting(Instance::id).containsExactlyInAnyOrderElementsOf(ids);
        assertThat(stage.proxy().writes("\"Service\":\"LetterCase\""))
                .extracting(ConsulRequest::path)
                .containsOnly("/v1/catalog/register");
    }
}
