package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.ConsulProxy;
import dev.allocsync.e2e.rig.ConsulRelease;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.Io;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Manual;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Scratch;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.nio.file.Path;
import java.util.List;

/** The operator is in {@code dc2}. The auth method and the upstream are in {@code dc1}, the primary datacenter. */
class DatacentersIT {
    private static final String FAR = "upstreams: [{service: minio-api, datacenter: dc1, name: %s}]\n";
    private static final String OWN = """
            allocations: [{name: main, address: 127.0.0.1}]
            services: [{name: %s}]
            """;
    private static final String IDENTITY = "identity: {serviceAccountName: uploader}\n";

    @EndToEnd
    @LongTest
    void upstreamsAndLoginsInAnotherDatacenter(Rig rig) {
        Stories stories = new Stories(rig);
        boolean isRecent = ConsulRelease.underTest().isAtLeast(1, 8);

        stories.aLocalTokenIsToldThatItSeesNothingThere();
        if (isRecent) {
            stories.aLocalTokenSeesThereWhatTheAnonymousOneMay();
        }
        stories.aGlobalTokenSeesTheInstances();
        stories.aMethodThatGivesLocalTokensIsRefusedAndLeaksNone();
        if (isRecent) {
            stories.aGlobalMethodServesTheOperatorAndAWorkload();
        }
        stories.theOutageOfTheOtherDatacenterIsNotThatOfOurServer();
    }

    private static final class Stories {
        final Consul primary;
        final Stage stage;
        final AuthMethod auth;
        final Imports far;
        final Workload client;
        final Path tokenFile;

        Stories(Rig rig) {
            List<Consul> servers = Consul.startDatacenters();
            servers.forEach(rig::own);
            primary = servers.get(0);
            Consul secondary = servers.get(1);
            Namespace team = Cluster.shared().newNamespace();
            auth = new AuthMethod(primary);
            far = new Imports(primary, team);
            stage = AuthMethod.install(rig, Mode.CATALOG, primary, team)
                    .consul(secondary)
                    .features("upstreams")
                    .set("ALLOCSYNC_LOGIN_DATACENTER", "dc1")
                    .set("ALLOCSYNC_LOGIN_METHOD", "allocsync")
                    .prepare();
            String local = secondary
                    .put("/v1/acl/token", "{\"Local\": true, \"Policies\": [{\"Name\": \"global-management\"}]}")
                    .path("SecretID")
                    .asText();
            tokenFile = Scratch.file("token", local);
            // A second address, so that there is a server to fail over to.
            ConsulProxy other = rig.own(new ConsulProxy(secondary));
            stage.operator()
                    .set("CONSUL_HTTP_ADDR", stage.proxy().url() + "," + other.url())
                    .unset("ALLOCSYNC_LOGIN_METHOD")
                    .unset("CONSUL_HTTP_TOKEN")
                    .set("CONSUL_HTTP_TOKEN_FILE", tokenFile.toString())
                    .start();
            AuthMethod.serviceAccount(team, "uploader", "identity");
            far.register("minio-api", "192.0.2.1", 9000, "passing");
            client = stage.apply("client", FAR.formatted("far"));
        }

        void aLocalTokenIsToldThatItSeesNothingThere() {
            assertThat(client.awaitNotReady("PermissionDenied")).contains("\"dc1\"", "local token");
            stage.apply("near", "upstreams: [{service: absent, datacenter: dc2}]")
                    .awaitReady();
        }

        void aLocalTokenSeesThereWhatTheAnonymousOneMay() {
            grantAnonymous("service_prefix \"\" { policy = \"read\" }");
            assertThat(stage.apply("nodes", "upstreams: [{service: minio-api, datacenter: dc1, tag: a, name: a}]")
                            .awaitNotReady("PermissionDenied"))
                    .contains("node_prefix");

            grantAnonymous("service_prefix \"\" { policy = \"read\" } node_prefix \"\" { policy = \"read\" }");
            far.await("far", "192.0.2.1:9000");
            far.register("minio-api", "192.0.2.1", 9000, "critical");
            far.await("far");
            client.awaitReady();
            grantAnonymous("");
        }

        void aGlobalTokenSeesTheInstances() {
            Io.write(tokenFile, primary.rootToken());
            far.register("minio-api", "192.0.2.1", 9000, "passing");
            far.await("far", "192.0.2.1:9000");
        }

        void aMethodThatGivesLocalTokensIsRefusedAndLeaksNone() {
            Workload uploader = stage.apply("uploader", IDENTITY + OWN.formatted("uploader"));

            assertThat(uploader.awaitNotReady("ConsulRefused")).contains("-token-locality=global");
            uploader.delete().awaitGone();
            eventually(() -> assertThat(auth.accessors("")).isEmpty());
        }

        void aGlobalMethodServesTheOperatorAndAWorkload() {
            String home = stage.operator().setting("ALLOCSYNC_HOME_NAMESPACE");
            stage.operator().terminate().awaitExit();
            auth.run("consul acl auth-method update -name=allocsync -token-locality=global\nNAMESPACE=" + home + "\n"
                    + Manual.page("connecting.md").block("Logging in", "sh"));
            stage.operator()
                    .unset("CONSUL_HTTP_TOKEN_FILE")
                    .set("ALLOCSYNC_LOGIN_METHOD", "allocsync")
                    .set(
                            "ALLOCSYNC_LOGIN_TOKEN_FILE",
                            Scratch.file("bearer", stage.cluster().token(home, "allocsync"))
                                    .toString())
                    .start();

            Workload uploader = stage.apply("uploader", IDENTITY + OWN.formatted("uploader") + FAR.formatted("storage"))
                    .awaitReady();
            far.await("storage", "192.0.2.1:9000");
            assertThat(stage.proxy().writes("_allocsync-uploader"))
                    .isNotEmpty()
                    .allMatch(
                            write -> write.token().equals(auth.tokenOf(uploader).secret()));
            assertThat(stage.operator().metric("allocsync_logins_total")).isOne();

            uploader.delete().awaitGone();
            assertThat(auth.accessors("")).as("the operator's own token").hasSize(1);
            stage.operator().terminate().awaitExit();
            assertThat(auth.accessors("")).isEmpty();
            stage.operator().start().awaitResyncs(1);
            client.awaitReady();
        }

        void theOutageOfTheOtherDatacenterIsNotThatOfOurServer() {
            // As our server answers when that datacenter has lost its leader.
            try (var ignored = stage.proxy()
                    .inject(request -> request.query().contains("dc=dc1"), Fault.fail(500, "No cluster leader"))) {
                far.register("minio-api", "192.0.2.2", 9000, "critical");
                assertThat(client.awaitNotReady("ConsulUnavailable")).contains("No cluster leader");
            }
            client.awaitReady();

            primary.stop();

            client.awaitNotReady("ConsulUnavailable");
            stage.apply("web", OWN.formatted("web")).awaitReady();
            assertThat(far.endpoints("far")).containsExactly("192.0.2.1:9000");
            assertThat(stage.operator().metric("allocsync_consul_failovers_total"))
                    .isZero();
        }

        private void grantAnonymous(String rules) {
            String policy = primary.get("/v1/acl/token/" + primary.token(rules).accessor())
                    .path("Policies")
                    .toString();
            primary.put("/v1/acl/token/00000000-0000-0000-0000-000000000002", "{\"Policies\": " + policy + "}");
        }
    }
}
