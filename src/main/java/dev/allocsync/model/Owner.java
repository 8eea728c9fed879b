package dev.allocsync.model;

import static java.util.Objects.requireNonNullElse;

import com.google.common.primitives.Longs;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Which install owns a cluster id, as the meta of its first catalog node says. This is a stored format.
 *
 * @param lease the UID of that install's Lease
 * @param fence a leader with a lower count has been replaced, and may write no more
 * @param former whom the owner took the id from, and gives it back to
 * @param takenAt Consul's index when it did. Entries older than that are the former owner's
 */
public record Owner(String lease, long fence, @Nullable Owner former, long takenAt) {
    private static final String OWNER = "allocsync-owner";
    private static final String FORMER = "allocsync-former-owner";
    private static final String TAKEN_AT = "allocsync-taken-at";

    /** Null if the node has no owner. */
    public static @Nullable Owner in(Map<String, String> meta) {
        Owner owner = parse(meta.getOrDefault(OWNER, ""));
        return owner == null
                ? null
                : new Owner(
                        owner.lease,
                        owner.fence,
                        parse(meta.getOrDefault(FORMER, "")),
                        numberIn(meta.getOrDefault(TAKEN_AT, "")));
    }

    /** The meta with this owner in place of any other. */
    public Map<String, String> writtenInto(Map<String, String> meta) {
        Map<String, String> next = new TreeMap<>(meta);
        next.put(OWNER, lease + "/" + fence);
        next.compute(FORMER, (key, old) -> former == null ? null : former.lease + "/" + former.fence);
        next.compute(TAKEN_AT, (key, old) -> former == null ? null : Long.toString(takenAt));
        return next;
    }

    private static @Nullable Owner parse(String text) {
        int slash = text.indexOf('/');
        return slash <= 0 ? null : new Owner(text.substring(0, slash), numberIn(text.substring(slash + 1)), null, 0);
    }

    private static long numberIn(String text) {
        return requireNonNullElse(Longs.tryParse(text), 0L);
    }
}
