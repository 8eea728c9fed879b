package dev.allocsync.model;

import dev.allocsync.api.OnUpdate;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A check as the spec asks for it.
 *
 * @param field where the spec defines it, for messages
 * @param notes empty for none
 */
public record Check(
        String id,
        String name,
        Probe probe,
        @Nullable Health initialStatus,
        OnUpdate onUpdate,
        @Nullable Restart restart,
        String field,
        String notes) {

    /** @param after how long ill health must last */
    public record Restart(Duration after, Duration grace, boolean ignoreWarnings) {}

    public boolean accepts(Health status) {
        return accepts(onUpdate, status);
    }

    public static boolean accepts(OnUpdate onUpdate, Health status) {
        return switch (onUpdate) {
            case REQUIRE_HEALTHY -> status == Health.PASSING;
            case IGNORE_WARNINGS -> status != Health.CRITICAL;
            case IGNORE -> true;
        };
    }

    /** Its stand-in while it may not probe its target: critical, and under another ID, so that an agent drops it. */
    public Check barred(String why) {
        String hash = Marks.hashOf(id);
        String other = id.substring(0, id.length() - hash.length())
                + new Fingerprint().with("barred", hash).hash();
        return new Check(other, name, new Probe.Fixed(Health.CRITICAL, why), null, onUpdate, null, field, notes);
    }
}
