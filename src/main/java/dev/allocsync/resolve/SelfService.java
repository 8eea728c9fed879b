package dev.allocsync.resolve;

import dev.allocsync.api.OnUpdate;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Check;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Fingerprint;
import dev.allocsync.model.Health;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Network;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Schedule;
import dev.allocsync.model.Target;
import dev.allocsync.model.WorkloadKey;
import java.util.List;
import java.util.Map;

/** The operator's own entry. It belongs to a workload that cannot exist, and every leader writes the same ID. */
public final class SelfService {
    public static final WorkloadKey KEY = new WorkloadKey("", "allocsync");

    private SelfService() {}

    /** @param address where others reach the operator's HTTP port */
    public static Desired at(String cluster, String address, int port) {
        String host = Hosts.canonical(address);
        String id = Marks.instanceId(cluster, KEY, "leader", "allocsync", "");
        Definition definition = new Definition("allocsync", host, port, List.of(), Map.of(), false, 1, 1, Map.of())
                .marked(cluster, KEY, "leader", host);
        Target target = new Target(host, port, true);
        Schedule schedule = new Schedule(CheckTemplate.INTERVAL, CheckTemplate.TIMEOUT, 0, 0, 0);
        Check check = new Check(
                Marks.checkId(
                        id, new Fingerprint().with("http", target.authority()).hash()),
                "allocsync is alive",
                new Probe.Http(schedule, target, Probe.Tls.OFF, "GET", "/healthz", Map.of(), "", false),
                Health.PASSING,
                OnUpdate.REQUIRE_HEALTHY,
                null,
                "ALLOCSYNC_SELF_ADDRESS",
                "");
        Allocation allocation = Allocation.builder("leader", new Network(host, Map.of(), ""), new Origin.Listed(0))
                .build();
        Instance instance = new Instance(id, definition, List.of(check), List.of(), "ALLOCSYNC_SELF_ADDRESS");
        return new Desired(
                List.of(new Resolved(allocation, List.of(instance), false, List.of(), List.of(), 0, List.of())),
                List.of(),
                List.of());
    }
}
