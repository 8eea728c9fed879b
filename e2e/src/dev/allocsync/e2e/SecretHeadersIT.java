package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.Map;

class SecretHeadersIT {
    private static final String SERVICES = """
            services:
              - name: vaulted
                port: %d
                checks: [{name: up, type: http, interval: 200ms, headerFrom: {Authorization: {secret: login, key: header}}}]
            """;

    @InBothModes(
            andAgent = true,
            longIn = {Mode.CATALOG, Mode.AGENT})
    void theValueReachesOnlyTheTargetsThatItsSecretAllows(Mode mode, Rig rig) {
        Stage stage = ScriptsIT.withFeatures(rig, mode);
        HttpTarget listed = rig.http();
        Workload workload = stage.apply(
                "vaulted", "allocations: [{name: vm, address: 127.0.0.1}]\n" + SERVICES.formatted(listed.port()));
        awaitUnknown(workload, "headerFrom.Authorization: Secret \"login\" does not exist");
        store(stage, "hunter-1", "");
        awaitUnknown(workload, "annotate it with allocsync.dev/allow: checks");
        store(stage, "hunter-1", "allocsync.dev/allow: checks");
        awaitUnknown(workload, "may not be sent to 127.0.0.1");
        assertThat(listed.requests()).isEmpty();

        String allowed = "allocsync.dev/allow: checks, allocsync.dev/hosts: 127.0.0.1";
        store(stage, "hunter-1", allowed);
        Instance first = stage.await("vaulted", "passing");
        awaitHeader(listed, "Bearer hunter-1");
        store(stage, "hunter-2", allowed);
        awaitHeader(listed, "Bearer hunter-2");
        assertThat(stage.instance("vaulted").checkIds()).isEqualTo(first.checkIds());
        listed.answer(302);
        assertThat(stage.await("vaulted", "critical").check("up").output()).contains("follows no redirect");
        listed.answer(200);
        stage.await("vaulted", "passing");

        store(stage, "hunter-2", "allocsync.dev/allow: checks");
        awaitUnknown(workload, "is passing and stays so");
        assertThat(stage.passing("vaulted")).hasSize(1);

        String ip = Pods.newIp();
        HttpTarget pod = rig.http(ip, Ports.free());
        stage.pods().run(Pods.pod("vaulted-0", Map.of("app", "vaulted"), Map.of()), ip);
        workload.apply("podSelector: {matchLabels: {app: vaulted}}\n" + SERVICES.formatted(pod.port()))
                .await("Healthy", "True");
        awaitHeader(pod, "Bearer hunter-2");

        assertThat(stage.proxy().writes("vaulted")).isNotEmpty();
        assertThat(stage.proxy().writes("hunter-")).isEmpty();
        assertThat(workload.json() + stage.operator().log() + workload.events()).doesNotContain("hunter-");
    }

    private static void store(Stage stage, String password, String annotations) {
        stage.namespace().applyManifests("""
                apiVersion: v1
                kind: Secret
                metadata: {name: login, annotations: {%s}}
                stringData: {header: "Bearer %s\\n"}
                """.formatted(annotations, password));
    }

    private static void awaitUnknown(Workload workload, String cause) {
        eventually(() -> assertThat(workload.condition("Healthy")).hasValueSatisfying(healthy -> {
            assertThat(healthy.message()).contains(cause);
            assertThat(healthy.status()).isEqualTo("Unknown");
        }));
    }

    private static void awaitHeader(HttpTarget target, String value) {
        eventually(
                () -> assertThat(Iterables.getLast(target.requests()).headers().allValues("Authorization"))
                        .containsExactly(value));
    }
}
