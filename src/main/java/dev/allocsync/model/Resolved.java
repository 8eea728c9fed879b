package dev.allocsync.model;

import java.util.List;

/**
 * What one allocation gives.
 *
 * @param held whether part of it could not be resolved, so that it keeps what else it has in Consul
 * @param unwritten the checks of instances that may not be registered. They are probed where Consul has them already
 * @param problems those of this allocation alone
 * @param text how many characters its instances hold
 * @param namesakes the other allocations that have its name
 */
public record Resolved(
        Allocation allocation,
        List<Instance> instances,
        boolean held,
        List<Check> unwritten,
        List<Problem> problems,
        int text,
        List<Allocation> namesakes) {

    public static Resolved holding(Allocation allocation, List<Problem> problems) {
        return new Resolved(allocation, List.of(), true, List.of(), problems, 0, List.of());
    }

    public Resolved withInstances(List<Instance> others) {
        return new Resolved(allocation, others, held, unwritten, problems, text, namesakes);
    }

    /** Why it is drained, also while it is held; empty if it is not. */
    public String maintenance() {
        return allocation.traffic().maintenance();
    }

    /** Whether an allocation of this name may still be running there. */
    public boolean mayBeAt(String address) {
        return allocation.mayBeAt(address) || namesakes.stream().anyMatch(other -> other.mayBeAt(address));
    }
}
