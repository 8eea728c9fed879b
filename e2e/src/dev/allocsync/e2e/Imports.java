package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.net.HostAndPort;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Namespace;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceSpec;
import io.fabric8.kubernetes.api.model.discovery.v1.Endpoint;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import java.util.List;
import java.util.Optional;

/** Instances in Consul that allocsync did not register, and the Services that it makes of them. Nothing probes them. */
record Imports(Consul consul, Namespace namespace) {
    private static final String NODE = "elsewhere";

    void register(String service, String address, int port, String status, String... tags) {
        String id = service + "-" + address + "-" + port;
        ObjectNode registration = Json.object().put("Node", NODE).put("Address", "192.0.2.250");
        registration
                .putObject("Service")
                .put("ID", id)
                .put("Service", service)
                .put("Address", address)
                .put("Port", port)
                .set("Tags", Json.of(tags));
        registration
                .putObject("Check")
                .put("CheckID", id)
                .put("Name", "alive")
                .put("ServiceID", id)
                .put("Status", status);
        consul.put("/v1/catalog/register", registration.toString());
    }

    Optional<Service> service(String name) {
        return Optional.ofNullable(namespace
                .cluster()
                .client()
                .services()
                .inNamespace(namespace.name())
                .withName(name)
                .get());
    }

    ServiceSpec awaitFamilies(String name, String... families) {
        eventually(() -> assertThat(service(name).orElseThrow().getSpec().getIpFamilies())
                .as("families of %s", name)
                .containsExactly(families));
        return service(name).orElseThrow().getSpec();
    }

    List<EndpointSlice> slices(String service) {
        return namespace
                .cluster()
                .client()
                .discovery()
                .v1()
                .endpointSlices()
                .inNamespace(namespace.name())
                .withLabel("kubernetes.io/service-name", service)
                .list()
                .getItems();
    }

    /** As {@code address:port}. */
    List<String> endpoints(String service) {
        return slices(service).stream()
                .flatMap(slice -> requireNonNullElse(slice.getEndpoints(), List.<Endpoint>of()).stream()
                        .map(endpoint -> HostAndPort.fromParts(
                                        endpoint.getAddresses().get(0),
                                        slice.getPorts().get(0).getPort())
                                .toString()))
                .toList();
    }

    void await(String service, String... endpoints) {
        eventually(() ->
                assertThat(endpoints(service)).as("endpoints of %s", service).containsExactlyInAnyOrder(endpoints));
    }
}
