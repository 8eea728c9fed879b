package dev.allocsync.model;

import dev.allocsync.api.SecretKeyRef;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Where a check's status comes from. An empty string is an unset field. */
public sealed interface Probe {

    /** A status that is known without probing, such as a Pod's readiness. */
    record Fixed(Health status, String output) implements Probe {}

    /** A probe that runs again and again. */
    sealed interface Periodic extends Probe {
        Schedule schedule();

        <R> R match(ByKind<R> cases);

        /** The check's {@code type}. */
        default String type() {
            return match(new ByKind<>(
                    network -> network.match(new ByProtocol<>(tcp -> "tcp", http -> "http", grpc -> "grpc")),
                    script -> "script",
                    secret -> "http"));
        }

        /** What the spec has it send over the network, without any secret; empty for a script and a {@link Reach}. */
        default Optional<Network> onNetwork() {
            return match(
                    new ByKind<>(Optional::of, script -> Optional.empty(), secret -> Optional.of(secret.request())));
        }
    }

    /** A probe that a Consul agent can run too. */
    sealed interface Network extends Periodic {
        Target target();

        <R> R match(ByProtocol<R> cases);

        @Override
        default <R> R match(ByKind<R> cases) {
            return cases.network().apply(this);
        }
    }

    /** What to do for each kind. A new one adds a component, so each caller must handle it to compile. */
    record ByKind<R>(Function<Network, R> network, Function<Script, R> script, Function<WithSecrets, R> withSecrets) {}

    /** Like {@link ByKind}, for each protocol. */
    record ByProtocol<R>(Function<Tcp, R> tcp, Function<Http, R> http, Function<Grpc, R> grpc) {}

    record Tcp(Schedule schedule, Target target) implements Network {
        @Override
        public <R> R match(ByProtocol<R> cases) {
            return cases.tcp().apply(this);
        }
    }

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
            implements Network {
        public Http withSchedule(Schedule other) {
            return new Http(other, target, tls, method, path, headers, body, disableRedirects);
        }

        public Http withHeaders(Map<String, List<String>> others) {
            return new Http(schedule, target, tls, method, path, others, body, disableRedirects);
        }

        @Override
        public <R> R match(ByProtocol<R> cases) {
            return cases.http().apply(this);
        }
    }

    record Grpc(Schedule schedule, Target target, Tls tls, String service) implements Network {
        @Override
        public <R> R match(ByProtocol<R> cases) {
            return cases.grpc().apply(this);
        }
    }

    record Script(Schedule schedule, String namespace, String pod, String container, List<String> command)
            implements Periodic {
        @Override
        public <R> R match(ByKind<R> cases) {
            return cases.script().apply(this);
        }
    }

    /**
     * A connection that the operator makes itself, wherever the instance is registered. It follows up news that the
     * target may be dead, so its silence always counts, and never shows that the operator is cut off.
     */
    record Reach(Tcp tcp) implements Periodic {
        @Override
        public Schedule schedule() {
            return tcp.schedule();
        }

        @Override
        public <R> R match(ByKind<R> cases) {
            return tcp.match(cases);
        }

        @Override
        public Optional<Network> onNetwork() {
            return Optional.empty();
        }
    }

    /** A request that lacks the headers which come from its workload's Secrets. No agent may learn those. */
    record WithSecrets(Http request, Map<String, SecretKeyRef> headers) implements Periodic {
        @Override
        public Schedule schedule() {
            return request.schedule();
        }

        @Override
        public <R> R match(ByKind<R> cases) {
            return cases.withSecrets().apply(this);
        }
    }

    /** On a plain HTTP probe, {@code skipVerify} is for a redirect to https. */
    record Tls(boolean enabled, boolean skipVerify, String serverName) {
        public static final Tls OFF = new Tls(false, false, "");
    }
}
