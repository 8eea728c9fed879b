package dev.allocsync.source;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;

/** The JSON of the API server. Fabric8 and {@link StreamedList} share one mapper, whose decoders are slow to build. */
public final class ApiJson {
    static final ObjectMapper MAPPER = new ObjectMapper();

    /** It does not load every kind that Fabric8 knows, which saves memory. */
    public static final KubernetesSerialization SERIALIZATION = new KubernetesSerialization(MAPPER, false);

    static {
        // They are most of a resource's bytes, and nothing here reads them.
        MAPPER.configOverride(ObjectMeta.class)
                .setIgnorals(JsonIgnoreProperties.Value.forIgnoredProperties("managedFields"));
        // A watch that does not understand "410 Gone" asks for the same old version for ever.
        SERIALIZATION.registerKubernetesResource("v1", "Status", Status.class);
    }

    private ApiJson() {}
}
