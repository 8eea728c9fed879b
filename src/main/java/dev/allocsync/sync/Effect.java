package dev.allocsync.sync;

import dev.allocsync.consul.Access;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.Member;
import dev.allocsync.consul.NodeRecords;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Install;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Reading;
import dev.allocsync.model.Target;
import dev.allocsync.model.TriedInstance;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/** Something that the machine wants done. */
public sealed interface Effect {
    /** A request to Consul. Each gets exactly one answer, as an {@link Input}. */
    sealed interface Request extends Effect {}

    record Survey() implements Request {}

    /** @param agent the member to ask itself; null for the catalog, or the install's one agent. Likewise below */
    record Read(String location, @Nullable Member agent) implements Request {}

    /** @param entries as the machine knows them */
    record ReadHealth(String location, @Nullable Member agent, List<Entry> entries) implements Request {}

    /**
     * A batch of changes to distinct instances.
     *
     * @param fence unless null, the leader is past its term and writes health alone, fenced by this
     */
    record Write(
            String location,
            @Nullable Member agent,
            List<Item> items,
            Token operatorToken,
            boolean isTransaction,
            @Nullable FirstNode fence)
            implements Request {
        /** @param mayBeHidden whether its entry may only look missing, to a token that may not read it */
        public record Item(WorkloadKey workload, String allocation, Change change, Access access, boolean mayBeHidden) {
            public AllocationKey key() {
                return new AllocationKey(workload, allocation);
            }
        }
    }

    /** @param names the services that the token must be able to read, for an empty answer to prove anything */
    record ConfirmDeletion(WorkloadKey workload, List<String> locations, List<String> names) implements Request {}

    record RemoveLocation(String location) implements Request {}

    /** @param cluster this install's id, or a peer's */
    record ReadFirstNode(String cluster) implements Request {}

    record UpdateNodes(String cluster, NodeRecords.Update update) implements Request {}

    /** @param known those for which the token's rights need no look */
    record ListInstalls(Set<String> known) implements Request {}

    /** @param guard this install */
    record ListPeer(String cluster, Install guard) implements Request {}

    /**
     * @param instances of one service, each as it should be
     * @param question must still stand, unless null
     */
    record MarkInstances(
            String cluster, String guard, List<TriedInstance> instances, Entry.@Nullable CheckState question)
            implements Request {}

    /** Tries TCP connections to a peer's instances, and not to Consul. */
    record Connect(String cluster, List<Target> targets, Duration timeout) implements Request {}

    record ListSyncedServices() implements Request {}

    /** Its news comes as {@link Input.LocationChanged}. */
    record StartWatch(String location) implements Effect {}

    record StopWatch(String location) implements Effect {}

    /**
     * Its verdicts come as {@link Input.Probed}.
     *
     * @param isForAgent whether the check is an agent's, so that its silence does not show that the operator is cut off
     */
    record StartProbe(
            WorkloadKey workload,
            String allocation,
            String checkId,
            Probe.Periodic probe,
            Health status,
            boolean isForAgent)
            implements Effect {}

    record StopProbe(String checkId) implements Effect {}

    /** Its answer comes as {@link Input.LookedUp}. */
    record LookUp(WorkloadKey workload, String host, boolean isRefresh) implements Effect {}

    /** @param status null once the workload is forgotten */
    record Publish(WorkloadKey workload, @Nullable SyncStatus status) implements Effect {}

    /** Entries have turned up of a workload that is not declared, as when an agent brings old ones back. */
    record Orphans(WorkloadKey workload) implements Effect {}

    /** How one allocation's checks with {@code checkRestart} stand now. */
    record Readings(WorkloadKey workload, String allocation, List<Reading> readings) implements Effect {}

    record Log(
            Level level,
            @Nullable WorkloadKey workload,
            String message,
            @Nullable Throwable fault) implements Effect {}

    /** Something that has happened to a workload's instances, for the log and as an Event. */
    record News(WorkloadKey workload, String reason, boolean isWarning, String message) implements Effect {}

    /** The states of the install as a whole have changed. */
    record PublishInstall(InstallStatus status) implements Effect {}

    record Measure(Metric metric, long amount) implements Effect {}

    enum Metric {
        RESYNCS,
        DRIFT_REPAIRS,
        ORPHANS_REMOVED,
        CHANGE_LATENCY_NANOS
    }
}
