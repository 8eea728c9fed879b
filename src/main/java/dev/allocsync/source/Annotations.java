package dev.allocsync.source;

import com.google.common.collect.Maps;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Map;
import java.util.function.Predicate;

/** What is kept of an object's annotations, which may have 256 KiB. */
final class Annotations {
    /** For an object that is not cached. */
    static final Predicate<String> ALL = key -> true;

    /** It repeats the whole object. */
    private static final String LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

    private Annotations() {}

    static Map<String, String> of(HasMetadata object, Predicate<String> kept) {
        return Map.copyOf(Maps.filterKeys(
                object.getMetadata().getAnnotations(), key -> kept.test(key) && !key.equals(LAST_APPLIED)));
    }
}
