package dev.allocsync.model;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An instance as Consul holds it.
 *
 * @param checks those that are ours
 * @param foreignHealth the worst of the checks that others added
 * @param settled false while an agent and the catalog disagree about it
 * @param writer names the token with which an agent syncs it; empty if there is none
 */
public record Entry(
        String id,
        Definition definition,
        List<CheckState> checks,
        Health foreignHealth,
        boolean settled,
        String writer) {

    public record CheckState(String id, String name, Health status, String output) {}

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
        return ownHealth().worst(foreignHealth);
    }

    public Entry withChecks(List<CheckState> others) {
        return new Entry(id, definition, others, foreignHealth, settled, writer);
    }

    public Entry withDefinition(Definition other) {
        return new Entry(id, other, checks, foreignHealth, settled, writer);
    }

    public Entry writtenBy(String other) {
        return new Entry(id, definition, checks, foreignHealth, settled, other);
    }

    public Entry unsettled() {
        return new Entry(id, definition, checks, foreignHealth, false, writer);
    }
}
