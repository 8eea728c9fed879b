package dev.allocsync.model;

import java.util.List;

/**
 * One service of one allocation, as the spec asks for it.
 *
 * @param definition without the tags that its checks set
 * @param field where the spec defines it, for messages
 */
public record Instance(String id, Definition definition, List<Check> checks, List<TagCheck> tagChecks, String field) {
    public Instance withChecks(List<Check> others) {
        return new Instance(id, definition, others, tagChecks, field);
    }
}
