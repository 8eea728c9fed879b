package dev.allocsync.cli.check;

import com.fasterxml.jackson.databind.JsonNode;
import dev.allocsync.cli.files.Document;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.stream.Stream;

/** Holds the CRD against this release's, since the API server drops a field that its CRD lacks. Anyone may read what it serves. */
final class CrdCheck {
    private static final String VERSION = "allocsync.dev/v1";
    private static final String FILE = "consulworkloads.allocsync.dev.yaml";
    private static final String CURE =
            "Upgrade the chart with crd.install=true, or: kubectl apply --server-side -f crd/" + FILE;

    private CrdCheck() {}

    static Finding of(KubernetesClient client) {
        if (client.getApiResources(VERSION) == null) {
            return Finding.failed("the cluster has no ConsulWorkload CRD", CURE);
        }
        String served = client.raw("/openapi/v3/apis/" + VERSION);
        if (served == null) {
            return Finding.warning("it is installed, but the API server does not publish its fields yet");
        }
        JsonNode schema = client.getKubernetesSerialization()
                .unmarshal(served, JsonNode.class)
                .at("/components/schemas/dev.allocsync.v1.ConsulWorkload");
        List<String> lacking = lacking(
                        "",
                        Document.resource(CrdCheck.class, "/" + FILE).at("/spec/versions/0/schema/openAPIV3Schema"),
                        schema)
                .toList();
        return lacking.isEmpty()
                ? Finding.ok("it has every field of this release")
                : Finding.failed(
                        "it is older than this release, and lacks " + Text.cut(String.join(", ", lacking), 200), CURE);
    }

    /** The paths of the fields that one schema has and the other has not. */
    static Stream<String> lacking(String path, JsonNode wanted, JsonNode served) {
        if (wanted.has("items")) {
            return lacking(path + "[]", wanted.path("items"), served.path("items"));
        }
        return wanted.path("properties").propertyStream().flatMap(field -> {
            String name = (path.isEmpty() ? "" : path + ".") + field.getKey();
            JsonNode counterpart = served.path("properties").path(field.getKey());
            return counterpart.isMissingNode() ? Stream.of(name) : lacking(name, field.getValue(), counterpart);
        });
    }
}
