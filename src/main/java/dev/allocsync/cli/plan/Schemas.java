package dev.allocsync.cli.plan;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.io.Resources;
import dev.allocsync.cli.files.Documents;
import dev.allocsync.cli.files.Unreadable;
import java.io.IOException;

/** The schemas that the API server holds a ConsulWorkload against. */
final class Schemas {
    static final JsonNode SPEC =
            load("/consulworkloads.allocsync.dev.yaml").at("/spec/versions/0/schema/openAPIV3Schema/properties/spec");

    /** The whole manifest, with the metadata that the CRD leaves to Kubernetes. */
    static final JsonNode MANIFEST = load("manifest.yaml");

    static {
        MANIFEST.withObjectProperty("properties").set("spec", SPEC);
    }

    private Schemas() {}

    private static JsonNode load(String resource) {
        try {
            return Documents.in(Resources.toString(Resources.getResource(Schemas.class, resource), UTF_8))
                    .get(0)
                    .tree();
        } catch (IOException | Unreadable e) {
            throw new IllegalStateException("The jar's " + resource + " is damaged", e);
        }
    }
}
