package dev.allocsync.e2e;

import static dev.allocsync.e2e.IdentityIT.spec;
import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.hash.Hashing;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import java.util.List;
import java.util.stream.Stream;

/** In agent mode, where a token that ends too early does harm too. */
class TokenLeaksIT {
    @EndToEnd
    @LongTest
    void tenKillsLeaveOneTokenForEachIdentityAndNoneAtTheEnd(Rig rig) {
        Namespace team = Cluster.shared().newNamespace();
        Stage stage = AuthMethod.install(rig, Mode.AGENT, team)
                .set("ALLOCSYNC_REQUIRE_IDENTITY", "true")
                .set("ALLOCSYNC_PROBATION", "1s")
                .set("ALLOCSYNC_REQUEST_TIMEOUT", "60s")
                .start();
        Operator operator = stage.operator();
        AuthMethod auth = new AuthMethod(stage.consul());
        List<String> names = List.of("kept", "deleted", "vanished", "purged");
        Stream.concat(names.stream(), Stream.of("kept-too", "late")).forEach(name -> auth.account(team, name));
        names.stream()
                .map(name -> stage.apply(name, spec(name, name + "-too")))
                .toList()
                .forEach(Workload::awaitReady);
        Workload kept = team.workload("kept");
        Workload deleted = team.workload("deleted");
        Workload vanished = team.workload("vanished");
        Workload purged = team.workload("purged");
        assertThat(stage.apply("anonymous", spec("", "anonymous")).awaitNotReady("InvalidSpec"))
                .contains("ALLOCSYNC_REQUIRE_IDENTITY");
        assertThat(stage.instances("anonymous")).isEmpty();
        team.workload("anonymous").delete().awaitGone();

        // Four kills at rest and while it starts.
        stage.proxy().forget();
        String version = kept.json().at("/metadata/resourceVersion").asText();
        operator.restart().awaitResyncs(2);
        assertThat(kept.json().at("/metadata/resourceVersion").asText()).isEqualTo(version);
        operator.restart();
        operator.kill();
        killAt(stage, "/v1/acl/token/self", operator::launch);
        assertThat(stage.proxy().writes()).isEmpty();

        // Three in a first login and in a change of identity.
        stage.apply("late", spec("late", "late"));
        killAt(stage, "/v1/acl/login", operator::launch);
        killAt(stage, "/v1/agent/service/register", operator::launch);
        kept.apply(spec("kept-too", "kept-too"));
        killAt(stage, "/v1/acl/logout", operator::launch);

        // Two in a deletion, and the last before a workload vanishes.
        deleted.delete();
        killAt(stage, "/v1/agent/service/deregister", operator::launch);
        killAt(stage, "/v1/acl/logout", operator::launch);

        operator.start();
        deleted.awaitGone();
        Stream.of(kept, team.workload("late"), vanished, purged)
                .forEach(workload -> auth.tokenOf(workload.awaitReady()));
        assertThat(auth.accessors("")).hasSize(4);

        // As a former leader would on waking: one for a workload that has a token, and one for a workload that is gone.
        saveAnotherToken(stage, kept, purged);
        saveAnotherToken(stage, deleted, purged);
        eventually(() -> assertThat(AuthMethod.secrets(stage)).hasSize(4));
        assertThat(auth.accessors("")).hasSize(4);
        operator.kill();

        vanished.mergePatch("{\"metadata\": {\"finalizers\": null}}").delete().awaitGone();
        operator.start();
        Stream.of(kept, team.workload("late"))
                .forEach(workload -> workload.delete().awaitGone());
        eventually(() -> assertThat(AuthMethod.secrets(stage)).hasSize(1));
        assertThat(auth.accessors("")).containsExactly(auth.tokenOf(purged).accessor());
        assertThat(stage.instances()).extracting(Instance::service).containsExactly("purged-too");
        operator.terminate().awaitExit();

        assertThat(operator.command("purge", "--yes").run().orThrow())
                .contains("Removed 1 instance, 1 token and 1 finalizer.");
        assertThat(auth.accessors("")).isEmpty();
        assertThat(AuthMethod.secrets(stage)).isEmpty();
        assertThat(stage.instances()).isEmpty();
        // A kill may fall between a logout and the removal of its Secret. The successor must then ask for that token.
        assertThat(auth.aclErrors()).hasSizeLessThanOrEqualTo(2).allMatch(line -> line.contains("/v1/acl/token/self"));
    }

    /** Logs in as the model's account, and stores the token as the workload's. */
    private static void saveAnotherToken(Stage stage, Workload workload, Workload model) {
        String credentials = Json.object()
                .put("AuthMethod", "allocsync")
                .put("BearerToken", stage.cluster().token(model.namespace().name(), model.name()))
                .toString();
        JsonNode login = Json.parse(
                stage.consul().send("POST", "/v1/acl/login", credentials).body());
        String accessor = login.path("AccessorID").asText();
        Secret like = AuthMethod.secrets(stage, model).get(0);
        stage.cluster()
                .client()
                .resource(new SecretBuilder()
                        .withNewMetadata()
                        .withNamespace(like.getMetadata().getNamespace())
                        .withName("allocsync-token-"
                                + Hashing.sha256()
                                        .hashString(accessor, UTF_8)
                                        .toString()
                                        .substring(0, 12))
                        .withLabels(like.getMetadata().getLabels())
                        .addToAnnotations(like.getMetadata().getAnnotations())
                        .addToAnnotations("allocsync.dev/workload", workload.toString())
                        .endMetadata()
                        .withType(like.getType())
                        .addToStringData("token", login.path("SecretID").asText())
                        .addToStringData("accessor", accessor)
                        .build())
                .create();
    }

    /** Kills the operator when it sends such a request, which Consul never gets. */
    private static void killAt(Stage stage, String path, Runnable cause) {
        try (var dropped =
                stage.proxy().inject(request -> request.path().startsWith(path), Fault.fail(503, "dropped"))) {
            cause.run();
            dropped.awaitHits(1);
            stage.operator().kill();
        }
    }
}
