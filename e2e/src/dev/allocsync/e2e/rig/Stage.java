package dev.allocsync.e2e.rig;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.atomic.AtomicReference;

/**
 * An install of allocsync as one test sees it: a namespace of its own, and the operator that watches it, which reaches
 * Consul through the proxy. A shared stage has the same operator, proxy and Consul as other tests: do not disturb them.
 */
public record Stage(Mode mode, Namespace namespace, Consul consul, ConsulProxy proxy, Operator operator) {
    /** Creates or replaces a workload from the YAML of its {@code spec}. */
    public Workload apply(String workload, String spec) {
        return namespace.apply(workload, spec);
    }

    public Cluster cluster() {
        return namespace.cluster();
    }

    public Pods pods() {
        return namespace.pods();
    }

    public String clusterId() {
        return operator.setting("ALLOCSYNC_CLUSTER_ID");
    }

    /** The agent's node, or the install's first catalog node. */
    public String node() {
        return mode == Mode.CATALOG ? firstCatalogNode() : consul.node();
    }

    public String firstCatalogNode() {
        return "allocsync-" + clusterId();
    }

    /** Those of the install's nodes that exist, the first node first. */
    public List<String> nodes() {
        return consul.get("/v1/catalog/nodes").findValuesAsText("Node").stream()
                .filter(name -> name.equals(node()) || name.startsWith(node() + "."))
                .sorted()
                .toList();
    }

    /** The instances of this namespace's workloads. */
    public List<Instance> instances() {
        return ours(consul.instances());
    }

    public List<Instance> instances(String service) {
        return ours(consul.instances(service));
    }

    public List<Instance> passing(String service) {
        return ours(consul.passing(service));
    }

    /** Asserts that the service has one instance. */
    public Instance instance(String service) {
        List<Instance> instances = instances(service);
        assertThat(instances).as("instances of %s", service).hasSize(1);
        return instances.get(0);
    }

    /** Waits until the service has one instance with this health. */
    public Instance await(String service, String health) {
        AtomicReference<Instance> seen = new AtomicReference<>();
        eventually(() -> {
            seen.set(instance(service));
            assertThat(seen.get().health()).as("health of %s", seen.get()).isEqualTo(health);
        });
        return seen.get();
    }

    public void awaitResyncs(int count) {
        operator.awaitResyncs(count);
    }

    private List<Instance> ours(List<Instance> instances) {
        return instances.stream()
                .filter(instance -> instance.workload().startsWith(namespace.name() + "/"))
                .toList();
    }
}
