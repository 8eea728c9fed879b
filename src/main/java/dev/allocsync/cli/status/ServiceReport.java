package dev.allocsync.cli.status;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonIgnore;
import dev.allocsync.cli.status.StatusReport.State;
import dev.allocsync.consul.ListedInstance;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Marks;
import dev.allocsync.threads.Daemons;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Every instance of one name, whoever registered it. Its JSON is a public format. */
record ServiceReport(String service, List<Instance> instances) {

    /**
     * @param cluster empty unless allocsync owns it, and so is the workload
     * @param weight the one that DNS gives it in its present state
     */
    record Instance(
            String id,
            String owner,
            String cluster,
            String workload,
            String address,
            int port,
            String node,
            State health,
            int weight,
            TcpTrial.Outcome probe,
            String cause) {

        @JsonIgnore
        boolean isInDns() {
            return health.isInDns();
        }

        @JsonIgnore
        boolean isDead() {
            return probe == TcpTrial.Outcome.DEAD;
        }
    }

    /** @param trial null to probe nothing */
    static ServiceReport of(String service, List<ListedInstance> listed, @Nullable TcpTrial trial) {
        return new ServiceReport(
                service,
                Daemons.map("probe", TcpTrial.AT_ONCE, listed, one -> rowOf(one, trial)).stream()
                        .sorted(comparing(Instance::health)
                                .thenComparing(Instance::owner)
                                .thenComparing(Instance::cluster)
                                .thenComparing(Instance::id)
                                .thenComparing(Instance::node))
                        .toList());
    }

    private static Instance rowOf(ListedInstance listed, @Nullable TcpTrial trial) {
        StatusReport.Instance row = InstanceRows.of(listed, List.of(), "");
        Definition definition = listed.entry().definition();
        TcpTrial.Result tried =
                trial != null && row.health().isInDns() ? trial.of(row.address(), row.port()) : TcpTrial.NONE;
        return new Instance(
                row.id(),
                ownerOf(listed),
                listed.cluster(),
                listed.cluster().isEmpty() ? "" : listed.entry().workload().toString(),
                row.address(),
                row.port(),
                row.node(),
                row.health(),
                switch (row.health()) {
                    case PASSING -> definition.passingWeight();
                    case WARNING -> definition.warningWeight();
                    case CRITICAL, MAINTENANCE -> 0;
                },
                tried.outcome(),
                Stream.of(tried.cause(), row.cause())
                        .filter(cause -> !cause.isEmpty())
                        .collect(joining("; ")));
    }

    /** By the marks that each tool leaves. Only a node that an agent runs has {@code serfHealth}. */
    private static String ownerOf(ListedInstance listed) {
        Map<String, String> meta = listed.entry().definition().meta();
        String source = meta.getOrDefault(Marks.SOURCE, "");
        if (!listed.cluster().isEmpty()) {
            return "allocsync";
        }
        if (listed.entry().id().startsWith("_nomad-") || source.equals("nomad")) {
            return "nomad";
        }
        if (meta.containsKey("external-k8s-ns")
                || meta.getOrDefault("managed-by", "").startsWith("consul-k8s")) {
            return "consul-k8s";
        }
        if (!source.isBlank()) {
            return source;
        }
        return listed.checks().stream().anyMatch(check -> check.id().equals("serfHealth")) ? "agent" : "catalog";
    }

    /** Whether consumers get an instance, and none that is known to be dead. */
    boolean allFine() {
        return instances.stream().anyMatch(Instance::isInDns)
                && instances.stream().noneMatch(Instance::isDead);
    }

    ServiceReport failing() {
        return new ServiceReport(
                service,
                instances.stream()
                        .filter(one -> one.health() != State.PASSING || one.isDead())
                        .toList());
    }
}
