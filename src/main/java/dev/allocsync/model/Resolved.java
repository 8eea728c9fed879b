package dev.allocsync.model;

import java.util.List;

/**
 * What one allocation gives.
 *
 * @param held whether part of it could not be resolved, so that it keeps what else it has in Consul
 * @param problems those of this allocation alone
 * @param text how many characters its instances hold
 */
public record Resolved(
        Allocation allocation, List<Instance> instances, boolean held, List<Problem> problems, int text) {
    public static Resolved holding(Allocation allocation, List<Problem> problems) {
        return new Resolved(allocation, List.of(), true, problems, 0);
    }
}
