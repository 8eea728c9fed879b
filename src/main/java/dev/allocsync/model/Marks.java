package dev.allocsync.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.hash.Hashing;
import dev.allocsync.api.IpFamily;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The IDs and meta by which the operator knows its entries. They are a stored format. */
public final class Marks {
    public static final String ID_PREFIX = "_allocsync-";
    public static final String CLUSTER = "allocsync-cluster";

    /** Tells which token an agent holds for the entry. It is no part of the definition. */
    public static final String WRITER = "allocsync-writer";

    public static final String WORKLOAD = "allocsync-workload";
    static final String ALLOCATION = "allocsync-allocation";
    static final String DEFINITION = "allocsync-definition";

    /** The allocation's own address, on an instance that advertises another. */
    static final String ORIGIN = "allocsync-origin";

    static final String NO_ORIGIN = "-";
    public static final String SOURCE = "external-source";

    /** On an install's first catalog node. */
    public static final String SPREAD = "allocsync-spread";

    static final int HASH_DIGITS = 24;

    private static final CharMatcher READABLE = CharMatcher.inRange('a', 'z').or(CharMatcher.inRange('0', '9'));
    private static final CharMatcher HEX = CharMatcher.anyOf("0123456789abcdef");

    private Marks() {}

    /** Whether the meta key is the operator's, and so no part of what a user defined. */
    public static boolean isMark(String key) {
        return key.startsWith("allocsync-") || key.equals(SOURCE);
    }

    public static String instanceId(
            String cluster, WorkloadKey workload, String allocation, String service, String port) {
        return instanceId(cluster, workload, allocation, service, port, null);
    }

    /** @param otherFamily null for the allocation's primary IP family */
    public static String instanceId(
            String cluster,
            WorkloadKey workload,
            String allocation,
            String service,
            String port,
            @Nullable IpFamily otherFamily) {
        String identity = String.join(
                "\0",
                cluster,
                workload.namespace(),
                workload.name(),
                allocation,
                service.toLowerCase(Locale.ROOT),
                otherFamily == null ? port : port + "\0" + otherFamily.word());
        String hash = Hashing.sha256().hashString(identity, UTF_8).toString().substring(0, HASH_DIGITS);
        return ID_PREFIX + readable(service) + "-" + readable(allocation) + "-" + hash;
    }

    private static String readable(String name) {
        return Ascii.truncate(READABLE.negate().replaceFrom(Ascii.toLowerCase(name), '-'), 63, "");
    }

    public static String checkId(String instanceId, String hash) {
        return instanceId + "." + hash;
    }

    /** The part of a check's ID that stays when only its instance's ID changes. */
    public static String hashOf(String checkId) {
        return checkId.substring(checkId.length() - HASH_DIGITS);
    }

    public static boolean isOurCheck(String instanceId, String checkId) {
        return checkId.length() == instanceId.length() + 1 + HASH_DIGITS
                && checkId.startsWith(instanceId)
                && checkId.charAt(instanceId.length()) == '.'
                && HEX.matchesAllOf(hashOf(checkId));
    }
}
