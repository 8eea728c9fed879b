package dev.allocsync.sim;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Iterables;
import dev.allocsync.cli.settings.Mode;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulSettings;
import dev.allocsync.consul.Json;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.ServiceJson;
import dev.allocsync.consul.Spread;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.ConsulProxy;
import dev.allocsync.e2e.rig.ConsulRequest;
import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.model.Entry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** The tests share one Consul, and so take turns. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Execution(ExecutionMode.SAME_THREAD)
class ConsulContractIT extends RegistryContract {
    private final Consul consul = Consul.start();
    private final ConsulProxy proxy = new ConsulProxy(consul);
    private final ConsulClient client = new ConsulClient(
            ConsulSettings.from(Map.of("CONSUL_HTTP_ADDR", proxy.url())),
            Duration.ofMinutes(1),
            new SimpleMeterRegistry(),
            () -> true);
    private String node = "";

    @AfterEach
    void clear() {
        consul.get("/v1/agent/services")
                .fieldNames()
                .forEachRemaining(id -> consul.put("/v1/agent/service/deregister/" + id, ""));
        Stream.of("allocsync-c1", "allocsync-c1.1")
                .forEach(name -> consul.put("/v1/catalog/deregister", "{\"Node\": \"" + name + "\"}"));
    }

    @AfterAll
    void close() throws IOException {
        client.close();
        proxy.close();
        consul.close();
    }

    @Override
    Registry open(boolean isAgent) {
        node = isAgent ? consul.node() : "allocsync-c1";
        return (isAgent ? Mode.AGENT : Mode.CATALOG).open(client, "c1", Spread.TRUE, OptionalInt.empty(), () -> true);
    }

    @Override
    Registry openWithMember() {
        return Mode.NODES.open(client, "c1");
    }

    @Override
    Runnable holding(Runnable write) {
        proxy.forget();
        try (var ignored = proxy.inject(ConsulRequest::isWrite, Fault.drop())) {
            write.run();
        }
        ConsulRequest held = Iterables.getOnlyElement(proxy.writes());
        return () -> consul.send(held.method(), held.path(), held.body());
    }

    @Override
    void setTags(Entry entry, String... tags) {
        Entry tagged = entry.withDefinition(entry.definition().withTags(List.of(tags)));
        String service = new String(Json.write(ServiceJson.forCatalog(tagged, null)), UTF_8);
        consul.put(
                "/v1/catalog/register",
                "{\"Node\": \"%s\", \"SkipNodeUpdate\": true, \"Service\": %s}".formatted(node, service));
    }
}
