package dev.allocsync.model;

import java.util.List;
import java.util.Map;

/** Where a check's status comes from. An empty string is an unset field. */
public sealed interface Probe {

    /** A status that is known without probing, such as a Pod's readiness. */
    record Fixed(Health status, String output) implements Probe {}

    /** A probe that runs again and again. */
    sealed interface Periodic extends Probe {
        Schedule schedule();
    }

    /** A probe that a Consul agent can run too. */
    sealed interface Network extends Periodic {
        Target target();
    }

    record Tcp(Schedule schedule, Target target) implements Network {}

    /** {@code path} starts with one slash, may have a query, and holds printable ASCII alone. */
    record Http(
            Schedule schedule,
            Target target,
            Tls tls,
            String method,
            String path,
            Map<String, List<String>> headers,
            String body,
            boolean disableRedirects)
            implements Network {}

    record Grpc(Schedule schedule, Target target, Tls tls, String service) implements Network {}

    record Script(Schedule schedule, String namespace, String pod, String container, List<String> command)
            implements Periodic {}

    /** On a plain HTTP probe, {@code skipVerify} is for a redirect to https. */
    record Tls(boolean enabled, boolean skipVerify, String serverName) {
        public static final Tls OFF = new Tls(false, false, "");
    }
}
