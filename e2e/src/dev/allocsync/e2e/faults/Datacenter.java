package dev.allocsync.e2e.faults;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Rig;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;

/** Three Consul servers. The oracle reads from whichever answers. */
final class Datacenter {
    private static final HttpClient BINARY = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY)
            .build();

    private final List<Consul> servers;
    private final AtomicInteger asked = new AtomicInteger();

    Datacenter(Rig rig, Consul.Options options) {
        // A killed server comes back, so it keeps its seat.
        options.config("{\"autopilot\": {\"cleanup_dead_servers\": false, \"server_stabilization_time\": \"1s\"}}");
        servers = Consul.startServers(3, options);
        servers.forEach(rig::own);
    }

    List<Consul> servers() {
        return servers;
    }

    /** Empty unless the answer is 200. The next call then asks another server. */
    Optional<HttpResponse<String>> tryGet(String path) {
        return trySend("GET", path);
    }

    /** A write that wakes no watcher of the catalog. Returns whether it was committed. */
    boolean tryWrite() {
        return trySend("PUT", "/v1/kv/beat").isPresent();
    }

    private Optional<HttpResponse<String>> trySend(String method, String path) {
        try {
            HttpResponse<String> answer =
                    servers.get(asked.get() % servers.size()).send(method, path, "");
            if (answer.statusCode() == 200) {
                return Optional.of(answer);
            }
        } catch (UncheckedIOException down) {
            // The same as any other failure.
        }
        asked.incrementAndGet();
        return Optional.empty();
    }

    JsonNode get(String path) {
        return Site.await(() -> Json.parse(tryGet(path).orElseThrow().body()));
    }

    Consul leader() {
        return Site.await(() -> {
            String node = get("/v1/operator/raft/configuration")
                    .path("Servers")
                    .valueStream()
                    .filter(server -> server.path("Leader").asBoolean())
                    .findAny()
                    .orElseThrow()
                    .path("Node")
                    .asText();
            return servers.stream()
                    .filter(server -> server.node().equals(node))
                    .findAny()
                    .orElseThrow();
        });
    }

    byte[] saveSnapshot() {
        return Site.await(() -> snapshot("GET", new byte[0]));
    }

    void restore(byte[] snapshot) {
        Site.await(() -> snapshot("PUT", snapshot));
    }

    private byte[] snapshot(String method, byte[] body) {
        Consul leader = leader();
        HttpRequest request = HttpRequest.newBuilder(URI.create(leader.url() + "/v1/snapshot"))
                .header("X-Consul-Token", leader.rootToken())
                .method(method, HttpRequest.BodyPublishers.ofByteArray(body))
                .build();
        HttpResponse<byte[]> answer = BINARY.sendAsync(request, HttpResponse.BodyHandlers.ofByteArray())
                .exceptionally(failure -> {
                    throw new NoSuchElementException(failure);
                })
                .join();
        assertThat(answer.statusCode()).as("%s of a snapshot", method).isEqualTo(200);
        return answer.body();
    }
}
