package dev.allocsync.cli.plan;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.primitives.Booleans;
import dev.allocsync.cli.files.Document;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/** The schemas that the API server holds a ConsulWorkload against. */
final class Schemas {
    static final JsonNode SPEC = Document.resource(Schemas.class, "/consulworkloads.allocsync.dev.yaml")
            .at("/spec/versions/0/schema/openAPIV3Schema/properties/spec");

    /** The whole manifest, with the metadata that the CRD leaves to Kubernetes. */
    static final JsonNode MANIFEST = Document.resource(Schemas.class, "manifest.yaml");

    /** The CRD's CEL rules in Java, by their messages. A test fails when the CRD has a rule that is missing here. */
    static final Map<String, Predicate<JsonNode>> CEL_RULES = Map.of(
            "set at most one of allocations, podSelector, serviceRef, ingressRef and routeRef",
            spec -> Booleans.countTrue(
                            !spec.path("allocations").isEmpty(),
                            spec.has("podSelector"),
                            spec.has("serviceRef"),
                            spec.has("ingressRef"),
                            spec.has("routeRef"))
                    <= 1,
            "canarySelector needs podSelector",
            spec -> !spec.has("canarySelector") || spec.has("podSelector"),
            "must not be empty: set matchLabels or matchExpressions",
            selector -> !selector.path("matchLabels").isEmpty()
                    || !selector.path("matchExpressions").isEmpty(),
            "In and NotIn need values; Exists and DoesNotExist take none",
            requirement ->
                    Set.of("In", "NotIn").contains(requirement.path("operator").asText())
                            != requirement.path("values").isEmpty());

    static {
        MANIFEST.withObjectProperty("properties").set("spec", SPEC);
    }

    private Schemas() {}
}
