package dev.allocsync.cli.plan;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Strings;
import dev.allocsync.api.Selector;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.cli.files.Document;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.CachedService;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.Service;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A Service in a file. */
record ServiceManifest(String file, Document document, WorkloadKey key) {
    private static final String ANNOTATIONS = "metadata.annotations";

    static boolean isMeant(JsonNode tree) {
        return tree.path("kind").asText().equals("Service")
                && tree.path("apiVersion").asText().equals("v1");
    }

    /** Empty if it has no name, or if Kubernetes could not read it either. */
    Optional<CachedService> service() {
        if (key.name().isEmpty()) {
            return Optional.empty();
        }
        return Manifest.readAs(Service.class, withoutNulls(document.tree().deepCopy()), CachedService::of);
    }

    boolean isAnnotated() {
        return annotations().propertyStream().anyMatch(pair -> CachedService.isOurAnnotation(pair.getKey()));
    }

    /** Kubernetes refuses an annotation that is not text, and {@code service-sync: true} is easily written. */
    List<Diagnostic> unquotedAnnotations() {
        return annotations()
                .propertyStream()
                .filter(pair -> CachedService.isOurAnnotation(pair.getKey())
                        && !pair.getValue().isTextual()
                        && !pair.getValue().isNull())
                .map(pair -> diagnostic(pair.getKey(), "must be text; put it in quotes"))
                .toList();
    }

    /** The Pods that it selects; empty if it has no selector. */
    Optional<Selector> selector() {
        JsonNode labels = document.tree().at("/spec/selector");
        return labels.isEmpty()
                ? Optional.empty()
                : Optional.of(new Selector(
                        labels.propertyStream()
                                .collect(Collectors.toMap(
                                        Map.Entry::getKey,
                                        pair -> pair.getValue().asText(""))),
                        List.of()));
    }

    /** The port labels of a workload that refers to it, which it lacks. */
    List<Diagnostic> missingPorts(WorkloadSpec spec) {
        List<Diagnostic> missing = new ArrayList<>();
        for (int i = 0; i < spec.services().size(); i++) {
            ServiceSpec service = spec.services().get(i);
            lackOf(service.port(), "services[" + i + "].port").ifPresent(missing::add);
            for (int j = 0; j < service.checks().size(); j++) {
                lackOf(service.checks().get(j).port(), "services[" + i + "].checks[" + j + "].port")
                        .ifPresent(missing::add);
            }
        }
        return missing;
    }

    /** The workload that the operator would make of it, on the line of its annotations. */
    Manifest workload(WorkloadSpec spec) {
        return Manifest.of(file, document.lineOf(ANNOTATIONS), key, spec);
    }

    /** @param annotation empty if it is about the Service as a whole */
    Diagnostic diagnostic(String annotation, String message) {
        return new Diagnostic(
                file,
                document.lineOf(ANNOTATIONS + "." + annotation),
                "Service " + Text.cut(key.toString(), 320),
                annotation,
                message);
    }

    private Optional<Diagnostic> lackOf(@Nullable IntOrString port, String field) {
        String label = port == null ? "" : Strings.nullToEmpty(port.getStrVal());
        List<String> names = document.tree().at("/spec/ports").findValuesAsText("name");
        return label.matches("-?[0-9]*") || names.contains(label)
                ? Optional.empty()
                : Optional.of(Diagnostic.at(
                        field,
                        "Service " + Text.quote(key.name()) + " has no port " + Text.quote(label) + " (it has: "
                                + (names.isEmpty() ? "no named port" : Text.cut(String.join(", ", names), 200)) + ")"));
    }

    private JsonNode annotations() {
        return document.tree().at("/metadata/annotations");
    }

    /** Templates leave keys without a value, which kubectl drops. */
    private static JsonNode withoutNulls(JsonNode node) {
        if (node instanceof ObjectNode mapping) {
            mapping.removeNulls();
        }
        node.forEach(ServiceManifest::withoutNulls);
        return node;
    }
}
