package dev.allocsync.api;

/** Patterns that the API server holds several fields to. */
final class Formats {
    static final String DURATION = "^(0|(([0-9]+(\\.[0-9]*)?|\\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$";
    static final String HOST = "^[A-Za-z0-9_.:-]+$";
    static final String DNS_LABEL = "^[a-z0-9]([a-z0-9-]*[a-z0-9])?$";
    static final String DNS_SUBDOMAIN = "^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$";
    static final String SERVICE_NAME = "^[a-z]([a-z0-9-]*[a-z0-9])?$";
    static final String CONSUL_NAME = "^[A-Za-z0-9_][A-Za-z0-9_.-]*$";
    static final String CONSUL_SERVICE = "^[A-Za-z0-9_][A-Za-z0-9_.:/@+=~-]*$";
    static final String ONE_LINE = "^[^\\x00-\\x08\\x0a-\\x1f\\x7f]*$";
    static final String LABEL_VALUE = "^([A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?)?$";

    private Formats() {}
}
