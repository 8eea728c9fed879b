package dev.allocsync.source;

/** Host names as Ingresses and routes write them: whole, with a wildcard in front, or empty for any. */
final class HostPatterns {
    private HostPatterns() {}

    /** Whether it names one host, so that it can be an address. */
    static boolean isWhole(String pattern) {
        return !pattern.isEmpty() && !pattern.startsWith("*");
    }

    /** As in the Gateway API, where a wildcard stands for one label or more. */
    static boolean covers(String pattern, String other) {
        return pattern.isEmpty()
                || pattern.equals(other)
                || (pattern.startsWith("*") && other.endsWith(pattern.substring(1)));
    }

    /** As in a certificate, where a wildcard stands for one label. */
    static boolean certifies(String pattern, String host) {
        return pattern.equals(host) || pattern.equals(host.replaceFirst("^[^.]+", "*"));
    }
}
