package dev.allocsync.e2e.bench;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Stage;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/**
 * How often a consumer wakes while the real controllers roll a Deployment. This class plays the kubelet: a Pod gets its IP at
 * once, turns ready a second later, and is removed as soon as it is terminating.
 */
final class WakeUpsJob {
    private static final int REPLICAS = Lab.size(200);
    private static final Executor AFTER_START_UP = CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS, Api.THREADS);

    private final BarePods pods;
    private final Set<String> started = new HashSet<>();
    private final Set<String> removed = ConcurrentHashMap.newKeySet();

    private WakeUpsJob(BarePods pods) {
        this.pods = pods;
    }

    static void run(Lab lab, Results results) throws Exception {
        Stage stage = lab.operator(Mode.CATALOG);
        stage.cluster().withControllers();
        WakeUpsJob kubelet = new WakeUpsJob(new BarePods(lab.api, stage.namespace()));
        var unused = CompletableFuture.runAsync(kubelet::follow, Api.THREADS);
        String deployments = "/apis/apps/v1/namespaces/" + stage.namespace().name() + "/deployments";
        lab.api.create(stage.namespace(), "web", """
                {"podSelector": {"matchLabels": {"app": "web"}}, "services": [{"name": "web", "port": "http", "checks": [{"type": "tcp"}]}]}""");
        lab.api.send("POST", deployments, """
                {"metadata": {"name": "web"}, "spec": {"replicas": %d, "selector": {"matchLabels": {"app": "web"}},
                "template": {"metadata": {"labels": {"app": "web"}}, "spec": %s}}}""".formatted(REPLICAS, BarePods.spec(lab.port)));
        Lab.awaitInstances(stage, REPLICAS, "health=\"passing\"");

        Watcher consumer = new Watcher(lab.consul, "web");
        lab.api.send("PATCH", deployments + "/web", """
                {"spec": {"template": {"metadata": {"annotations": {"release": "2"}}}}}""");
        eventually(Lab.LONG, () -> {
            assertThat(kubelet.removed).hasSize(REPLICAS);
            assertThat(consumer.addresses()).hasSize(REPLICAS);
        });

        String job = "a consumer's wake-ups in a rollout of 200 Pods";
        results.note(job, "allocsync", Integer.toString(consumer.wakeUps()));
        results.ratio(job + ", for each Pod", (double) consumer.wakeUps() / REPLICAS, 2);
        lab.api.send("DELETE", deployments + "/web", "");
    }

    private void follow() {
        pods.api().watch(pods.path()).forEach(line -> {
            JsonNode metadata = Json.parse(line).at("/object/metadata");
            String name = metadata.path("name").asText();
            if (started.add(name)) {
                pods.run(name, "127.0.0.1", false);
                AFTER_START_UP.execute(() -> pods.run(name, "127.0.0.1", true));
            } else if (metadata.has("deletionTimestamp") && removed.add(name)) {
                pods.remove(name);
            }
        });
    }
}
