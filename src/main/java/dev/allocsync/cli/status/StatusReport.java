package dev.allocsync.cli.status;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonValue;
import com.google.common.base.Ascii;
import java.util.List;

/** What {@code status} found. Its JSON is a public format. */
record StatusReport(List<Workload> workloads, List<RefusedService> refusedServices, List<Leaderless> leaderless) {

    /** @param summary for the table; programs have the resource itself */
    record Workload(
            String namespace,
            String name,
            boolean ready,
            boolean healthy,
            List<Instance> instances,
            List<Unregistered> unregistered,
            List<Upstream> upstreams,
            @JsonIgnore Summary summary) {

        @JsonIgnore
        boolean isFine() {
            return ready && healthy;
        }

        Workload failing() {
            return new Workload(
                    namespace,
                    name,
                    ready,
                    healthy,
                    instances.stream()
                            .filter(instance -> instance.health() != State.PASSING || instance.isStale())
                            .toList(),
                    unregistered,
                    upstreams.stream().filter(Upstream::isInTrouble).toList(),
                    summary);
        }
    }

    /** @param healthy True, False or Unknown, as a condition has it */
    record Summary(String healthy, long passing, int instances, String message) {}

    /** What is not known is empty, or 0. */
    record Instance(
            String id,
            String service,
            String allocation,
            String address,
            int port,
            String node,
            State health,
            String since,
            String cause) {

        /** Whether it passes although there is a cause why it should not. */
        @JsonIgnore
        boolean isStale() {
            return health == State.PASSING && !cause.isEmpty();
        }

        Instance withCause(String other) {
            return new Instance(id, service, allocation, address, port, node, health, since, other);
        }
    }

    /** A Pod or a listed allocation that lacks an instance. */
    record Unregistered(String allocation, String reason) {}

    /** @param state passing, warning or empty */
    record Upstream(String name, String state, int endpoints, String cause) {
        @JsonIgnore
        boolean isInTrouble() {
            return !cause.isEmpty();
        }
    }

    record RefusedService(String namespace, String name, String reason, String message) {}

    /** An install that no operator leads. */
    record Leaderless(String clusterId, String message) {}

    /** The most urgent first. */
    enum State {
        CRITICAL,
        WARNING,
        MAINTENANCE,
        PASSING;

        @JsonValue
        String word() {
            return Ascii.toLowerCase(name());
        }

        boolean isInDns() {
            return this == PASSING || this == WARNING;
        }
    }

    boolean allFine() {
        return refusedServices.isEmpty()
                && leaderless.isEmpty()
                && workloads.stream().allMatch(Workload::isFine);
    }

    /** Without the instances that pass, and the workloads that then have nothing to show. */
    StatusReport failing() {
        return new StatusReport(
                workloads.stream()
                        .map(Workload::failing)
                        .filter(one -> !one.isFine()
                                || !one.instances().isEmpty()
                                || !one.unregistered().isEmpty()
                                || !one.upstreams().isEmpty())
                        .toList(),
                refusedServices,
                leaderless);
    }
}
