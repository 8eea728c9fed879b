package dev.allocsync.source;

import com.google.common.collect.Maps;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Map;

/** What is kept of an object's annotations. */
final class Annotations {
    /** It repeats the whole object. */
    private static final String LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

    private Annotations() {}

    static Map<String, String> of(HasMetadata object) {
        return Map.copyOf(Maps.filterKeys(object.getMetadata().getAnnotations(), key -> !key.equals(LAST_APPLIED)));
    }
}
