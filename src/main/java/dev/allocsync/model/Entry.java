package dev.allocsync.model;

import com.google.common.collect.Iterables;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An instance as Consul holds it.
 *
 * @param checks those that are ours
 * @param foreign what the checks of others say of it; null if there is none
 * @param settled false while an agent and the catalog disagree about it
 * @param writer names the token with which an agent syncs it; empty if there is none
 * @param location the catalog node or the agent that has it
 * @param version the catalog's {@code ModifyIndex} of the service; 0 if it is not known
 */
public record Entry(
        String id,
        Definition definition,
        List<CheckState> checks,
        @Nullable Foreign foreign,
        boolean settled,
        String writer,
        String location,
        long version) {

    /** @param version the catalog's {@code ModifyIndex} of the check; 0 if it is not known */
    public record CheckState(String id, String name, Health status, String output, String notes, long version) {

        public static CheckState of(Check check, Health status, String output) {
            return new CheckState(check.id(), check.name(), status, output, check.notes(), 0);
        }

        public CheckState withStatus(Health other, String words) {
            return new CheckState(id, name, other, words, notes, 0);
        }

        public CheckState withVersion(long other) {
            return new CheckState(id, name, status, output, notes, other);
        }
    }

    /**
     * The worst of the checks that others put on the instance, and of its node's that fail.
     *
     * @param isOnInstance whether any of them is the instance's own, and so would be lost if that moved
     */
    public record Foreign(String name, Health status, Kind kind, boolean isOnInstance) {
        public enum Kind {
            CHECK,
            /** Consul's own maintenance mode. */
            MAINTENANCE,
            /** The check by which Consul says that the node's agent has failed. */
            AGENT
        }

        public boolean isMaintenance() {
            return kind == Kind.MAINTENANCE;
        }
    }

    public boolean hasForeignCheck() {
        return foreign != null && foreign.isOnInstance();
    }

    /** Whether it is in maintenance, ours or Consul's own. */
    public boolean isDrained() {
        return (foreign != null && foreign.isMaintenance())
                || Iterables.any(checks, check -> MaintenanceCheck.hasId(check.id()));
    }

    public boolean isOwnedBy(String cluster) {
        return id.startsWith(Marks.ID_PREFIX)
                && cluster.equals(definition.meta().get(Marks.CLUSTER));
    }

    public WorkloadKey workload() {
        return WorkloadKey.parse(definition.meta().getOrDefault(Marks.WORKLOAD, ""));
    }

    public String allocation() {
        return definition.meta().getOrDefault(Marks.ALLOCATION, "");
    }

    /** Where its allocation was when it was written. */
    public String origin() {
        return definition.meta().getOrDefault(Marks.ORIGIN, definition.address());
    }

    public @Nullable CheckState check(String checkId) {
        for (CheckState check : checks) {
            if (check.id().equals(checkId)) {
                return check;
            }
        }
        return null;
    }

    /** The worst of our checks. */
    public Health ownHealth() {
        Health worst = Health.PASSING;
        for (CheckState check : checks) {
            worst = worst.worst(check.status());
        }
        return worst;
    }

    /** What consumers see. */
    public Health health() {
        return foreign == null ? ownHealth() : ownHealth().worst(foreign.status());
    }

    /** With each check of that reading which this lacks, or has with another status. */
    public Entry correctedBy(Entry reading) {
        List<CheckState> corrected = new ArrayList<>(checks);
        for (CheckState found : reading.checks) {
            CheckState assumed = check(found.id());
            if (assumed == null || assumed.status() != found.status()) {
                corrected.remove(assumed);
                corrected.add(found);
            }
        }
        return withChecks(List.copyOf(corrected));
    }

    public Entry withChecks(List<CheckState> others) {
        return new Entry(id, definition, others, foreign, settled, writer, location, version);
    }

    public Entry withForeign(@Nullable Foreign other) {
        return new Entry(id, definition, checks, other, settled, writer, location, version);
    }

    public Entry withDefinition(Definition other) {
        return new Entry(id, other, checks, foreign, settled, writer, location, version);
    }

    public Entry withVersion(long other) {
        return new Entry(id, definition, checks, foreign, settled, writer, location, other);
    }

    public Entry writtenBy(String other) {
        return new Entry(id, definition, checks, foreign, settled, other, location, version);
    }

    public Entry at(String other) {
        return new Entry(id, definition, checks, foreign, settled, writer, other, version);
    }

    public Entry unsettled() {
        return new Entry(id, definition, checks, foreign, false, writer, location, version);
    }
}
