package dev.allocsync.consul;

import dev.allocsync.model.Entry;
import dev.allocsync.plan.Change;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * One change's share of a transaction. Its first operation holds only at the version that the change was planned on.
 *
 * @param operations as JSON
 * @param sets how many results they give
 * @param guard the version that it depends on
 */
record Part(Change change, List<byte[]> operations, int sets, Optional<Revocations.Guard> guard) {
    /** No more than fit beside the instance itself; a resync finds any that are left. */
    private static final int MAX_SURPLUS = 32;

    static Part of(Change change, String node, Versions versions) {
        Entry entry = change.entry();
        List<Operation> operations = new ArrayList<>();
        int sets = 0;
        if (change instanceof Change.Register register) {
            if (register.changesDefinition()) {
                operations.add(Operation.on(node, Operation.Verb.SET, entry));
            }
            // All of them, since a check keeps its service's old tags until it is set again.
            entry.checks().forEach(check -> operations.add(Operation.on(node, Operation.Verb.SET, entry, check)));
            sets = operations.size();
            operations.addAll(removalsOfSurplus(register, node));
        } else if (change instanceof Change.SetHealth health) {
            health.changed().forEach(check -> operations.add(Operation.on(node, Operation.Verb.SET, entry, check)));
            sets = operations.size();
        } else {
            operations.add(Operation.on(node, Operation.Verb.DELETE, entry));
        }
        return guarded(change, operations, sets, versions);
    }

    /** For an instance that was written another way. */
    static Part surplusOf(Change.Register change, String node, Versions versions) {
        return guarded(change, new ArrayList<>(removalsOfSurplus(change, node)), 0, versions);
    }

    private static List<Operation> removalsOfSurplus(Change.Register change, String node) {
        return change.surplus().stream()
                .limit(MAX_SURPLUS)
                .map(check -> Operation.on(node, Operation.Verb.DELETE, change.entry(), check))
                .toList();
    }

    private static Part guarded(Change change, List<Operation> operations, int sets, Versions versions) {
        Optional<Revocations.Guard> guard = Optional.empty();
        if (!operations.isEmpty()) {
            Operation first = operations.get(0);
            OptionalLong version = versions.of(first.subject());
            if (version.isPresent()) {
                operations.set(0, first.onlyAt(version.getAsLong()));
                guard = Optional.of(new Revocations.Guard(change.entry().id(), first.subject(), version.getAsLong()));
            } else if (!versions.exists(first.subject()) && isNew(first.subject(), change)) {
                operations.set(0, first.onlyAt(Operation.ABSENT));
            }
        }
        return new Part(change, operations.stream().map(Json::write).toList(), sets, guard);
    }

    private static boolean isNew(String subject, Change change) {
        return change instanceof Change.Register register
                && (register.before() == null
                        || (!subject.equals(change.entry().id())
                                && register.before().check(subject) == null));
    }
}
