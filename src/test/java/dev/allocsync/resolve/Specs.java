package dev.allocsync.resolve;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.MoreCollectors;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Install;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Network;
import dev.allocsync.model.Origin;
import dev.allocsync.model.WorkloadKey;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Resolves specs written as YAML, for the workload {@code shop/web} of the cluster {@code c1}. */
public final class Specs {
    public static final WorkloadKey KEY = new WorkloadKey("shop", "web");
    public static final Install INSTALL = Install.of("c1", CheckTargets.parse("127.0.0.0/24,::1/128"), Set.of());

    private static final KubernetesSerialization YAML = new KubernetesSerialization();

    private Specs() {}

    public static Desired resolve(String yaml) {
        WorkloadSpec spec = YAML.unmarshal(yaml, WorkloadSpec.class);
        return new Resolver(INSTALL, KEY, spec).resolve(Allocation.listedIn(spec));
    }

    public static Desired resolve(String yaml, Allocation... allocations) {
        return new Resolver(INSTALL, KEY, YAML.unmarshal(yaml, WorkloadSpec.class)).resolve(List.of(allocations));
    }

    /** One service on an allocation that has both networks. */
    public static Desired service(String service) {
        return resolve("""
                allocations:
                  - name: web-0
                    address: 127.0.0.1
                    ports: {http: 8080, admin: 9090}
                    driverNetwork: {address: 127.0.0.2, ports: {http: 80, inner: 81}}
                    labels: {version: "1.4", sharp: "c#", evil: "/x\\r\\ny", again: "$(allocation.name)"}
                services: [%s]
                """.formatted(service));
    }

    public static Instance only(Desired desired) {
        assertThat(desired.allProblems()).isEmpty();
        return desired.instances().collect(MoreCollectors.onlyElement());
    }

    public static Allocation pod(String ip, boolean ready) {
        Origin origin = new Origin.Pod("uid", ready, Map.of("app", ready), "app", Set.of(), null, true, false);
        return Allocation.builder("web-0", new Network("127.0.0.1", Map.of(), ""), origin)
                .driver(new Network(ip, Map.of("http", 80), ""))
                .autoAdvertise(true)
                .build();
    }
}
