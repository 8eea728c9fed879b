package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.allocsync.e2e.rig.Chart;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Jar;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.K3s;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** The one test with a real kubelet and container runtime. The operator runs from its image, and Consul is a Pod. */
class KubeletIT {
    private static final String IMAGE = "localhost/allocsync:test";
    private static final String VALUES = "e2e/inputs/kubelet/values.yaml";
    private static final String CONSUL = "e2e/inputs/kubelet/consul.yaml";
    private static final String SHOP = "e2e/inputs/kubelet/shop.yaml";
    private static final String OPERATOR = "--selector=app.kubernetes.io/name=allocsync";

    private K3s k3s;

    /** A Pod as Consul has it, with the status and the output of the check {@code script}. */
    private record Listed(String pod, String status, String output) {}

    /** It needs no Docker, so that a change which breaks the other test's files shows everywhere. */
    @Test
    void itsValuesAndManifestsAreValid() throws IOException {
        Namespace namespace = Cluster.shared().newNamespace();
        String chart = Chart.template(namespace.name(), Files.readString(Path.of(VALUES)))
                .orThrow();
        String rendered = Scratch.file("chart.yaml", chart).toString();

        assertThat(chart).contains(IMAGE, "pods/exec", "pods/eviction");
        namespace
                .kubectl(
                        "apply",
                        "--server-side",
                        "--force-conflicts",
                        "--dry-run=server",
                        "-f",
                        rendered,
                        "-f",
                        CONSUL,
                        "-f",
                        SHOP)
                .orThrow();
        assertThat(Jar.command("plan", "--features", "exec,restart", "-f", SHOP)
                        .run()
                        .orThrow())
                .contains("script", "alive");
    }

    @EndToEnd
    @EnabledIfSystemProperty(
            named = "e2e.docker",
            matches = "true",
            disabledReason = "it needs Docker: add -De2e.docker")
    void theChartRollsAGatedDeploymentRunsItsScriptsAndEvictsAPod(Rig rig) {
        k3s = rig.own(new K3s());
        try {
            install();
            aRolloutWaitsForConsul();
            String pod = passing().get(0);
            aScriptGivesTheStatus(pod);
            aFailingPodIsEvicted(pod);
            assertThat(k3s.kubectl("get", "pods", OPERATOR, "-o", "jsonpath={..containerStatuses[*].restartCount}"))
                    .as("restarts of the two replicas")
                    .isEqualTo("0 0");
        } catch (RuntimeException | AssertionError failure) {
            System.err.println(
                    k3s.run("kubectl", "describe", "pods,consulworkloads").out());
            System.err.println(k3s.run("kubectl", "logs", OPERATOR, "--prefix", "--tail=200")
                    .out());
            throw failure;
        }
    }

    private void install() {
        k3s.buildImage(IMAGE);
        k3s.kubectl("apply", "-f", CONSUL);
        k3s.kubectl("wait", "--for=condition=Ready", "--timeout=5m", "pod/consul");
        k3s.run(
                        "helm",
                        "install",
                        "allocsync",
                        Chart.DIRECTORY.toString(),
                        "--values",
                        VALUES,
                        "--wait",
                        "--timeout=5m")
                .orThrow();
        k3s.kubectl("apply", "-f", SHOP);
        awaitRollout();
        k3s.kubectl("wait", "--for=condition=Ready", "--timeout=2m", "consulworkload/shop");

        assertThat(passing()).hasSize(2);
    }

    private void aRolloutWaitsForConsul() {
        List<String> old = passing();
        Invariant.throughout(() -> assertThat(passing()).hasSizeGreaterThanOrEqualTo(2), () -> {
            k3s.kubectl("set", "env", "deployment/shop", "CHECK=echo >> /tmp/runs; exit 2");
            eventually(() -> assertThat(listed()).hasSize(3));
            String ill = listed().stream()
                    .map(Listed::pod)
                    .filter(pod -> !old.contains(pod))
                    .findFirst()
                    .orElseThrow();
            eventually(() -> assertThat(k3s.run("kubectl", "exec", ill, "--", "cat", "/tmp/runs")
                            .out()
                            .lines())
                    .as("runs of the script that fails")
                    .hasSizeGreaterThanOrEqualTo(3));
            assertThat(k3s.kubectl(
                            "get", "pod", ill, "-o", "jsonpath={.status.conditions[?(@.type==\"Ready\")].reason}"))
                    .isEqualTo("ReadinessGatesNotReady");
            assertThat(passing()).containsExactlyInAnyOrderElementsOf(old);

            k3s.kubectl("set", "env", "deployment/shop", "CHECK=exit 0");
            awaitRollout();
            eventually(() -> assertThat(listed())
                    .extracting(Listed::pod)
                    .hasSize(2)
                    .doesNotContainAnyElementsOf(old)
                    .doesNotContain(ill));
        });
    }

    private void aScriptGivesTheStatus(String pod) {
        setScript(pod, "echo lagging; exit 1");
        awaitScript(pod, "warning", "lagging");
        setScript(pod, "sleep 600");
        awaitScript(pod, "critical", "did not end within 12s");
        setScript(pod, "hostname");
        awaitScript(pod, "passing", pod);
    }

    private void aFailingPodIsEvicted(String pod) {
        k3s.kubectl("exec", pod, "--", "touch", "/tmp/stuck");

        eventually(() -> assertThat(k3s.kubectl("get", "pods", "-o", "name")).doesNotContain(pod));
        eventually(() -> assertThat(passing()).hasSize(2));
        assertThat(listed()).extracting(Listed::pod).doesNotContain(pod);
        assertThat(k3s.kubectl("get", "events", "--field-selector=reason=CheckRestart"))
                .contains(pod);
    }

    private void awaitRollout() {
        k3s.kubectl("rollout", "status", "--timeout=5m", "deployment/shop");
    }

    /** By a rename, so that no run sees half of it. */
    private void setScript(String pod, String script) {
        k3s.kubectl("exec", pod, "--", "sh", "-c", "echo \"$0\" > /tmp/next && mv /tmp/next /tmp/check", script);
    }

    private void awaitScript(String pod, String status, String words) {
        eventually(() -> assertThat(listed())
                .filteredOn(one -> one.pod().equals(pod))
                .singleElement()
                .matches(one -> one.status().equals(status) && one.output().contains(words)));
    }

    private List<String> passing() {
        return listed("shop?passing=true").stream().map(Listed::pod).toList();
    }

    private List<Listed> listed() {
        return listed("shop");
    }

    private List<Listed> listed(String query) {
        String path = "/api/v1/namespaces/default/pods/consul:8500/proxy/v1/health/service/" + query;
        return Json.parse(k3s.kubectl("get", "--raw", path))
                .valueStream()
                .map(entry -> {
                    JsonNode script = entry.path("Checks")
                            .valueStream()
                            .filter(check -> check.path("Name").asText().equals("script"))
                            .findFirst()
                            .orElseThrow();
                    return new Listed(
                            entry.at("/Service/Tags/0").asText(),
                            script.path("Status").asText(),
                            script.path("Output").asText());
                })
                .toList();
    }
}
