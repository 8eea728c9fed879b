package dev.allocsync.model;

import java.time.Instant;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Where an allocation comes from, with what only that source knows. */
public sealed interface Origin {

    /** Whether Kubernetes says if it is ready. */
    boolean hasReadiness();

    /** Whether the spec names it, and not Kubernetes. */
    boolean isListed();

    /**
     * False unless it {@link #hasReadiness}.
     *
     * @param container empty for the whole allocation
     */
    boolean isReady(String container);

    /** The label of the port that a service without one gets, which is empty if that port has no name. */
    @Nullable
    String defaultPort();

    /** The UID of its Pod while that waits at the readiness gate; else empty. */
    default String gatedPod() {
        return "";
    }

    record Listed(int index) implements Origin {
        @Override
        public @Nullable String defaultPort() {
            return null;
        }

        @Override
        public boolean isListed() {
            return true;
        }

        @Override
        public boolean hasReadiness() {
            return false;
        }

        @Override
        public boolean isReady(String container) {
            return false;
        }
    }

    /**
     * @param containers whether each container, sidecars included, is ready
     * @param consents what the Pod's annotation allows
     * @param startedAt when its containers last started; null until they have
     * @param replaceable whether a controller would replace it after an eviction
     * @param awaitsGate whether it lists the readiness gate and does not have the condition yet
     */
    record Pod(
            String uid,
            boolean containersReady,
            Map<String, Boolean> containers,
            String defaultContainer,
            Set<Feature> consents,
            @Nullable Instant startedAt,
            boolean replaceable,
            boolean awaitsGate)
            implements Origin {
        @Override
        public String gatedPod() {
            return awaitsGate ? uid : "";
        }

        @Override
        public @Nullable String defaultPort() {
            return null;
        }

        @Override
        public boolean isListed() {
            return false;
        }

        @Override
        public boolean hasReadiness() {
            return true;
        }

        @Override
        public boolean isReady(String container) {
            return container.isEmpty() ? containersReady : containers.getOrDefault(container, false);
        }
    }

    /**
     * An address of a Service, an Ingress or a route.
     *
     * @param published whether it counts as ready only because of {@code publishNotReadyAddresses}
     * @param onlyPorts if it is an endpoint's further set of ports, the labels of those that no other set has
     */
    record Endpoint(
            boolean ready, @Nullable String defaultPort, boolean published, Set<String> onlyPorts, String gatedPod)
            implements Origin {
        @Override
        public boolean isListed() {
            return false;
        }

        @Override
        public boolean hasReadiness() {
            return true;
        }

        @Override
        public boolean isReady(String container) {
            return ready;
        }
    }

    /** The name that a Service of the type ExternalName stands for. */
    record ExternalName(@Nullable String defaultPort) implements Origin {
        @Override
        public boolean isListed() {
            return false;
        }

        @Override
        public boolean hasReadiness() {
            return false;
        }

        @Override
        public boolean isReady(String container) {
            return false;
        }
    }
}
