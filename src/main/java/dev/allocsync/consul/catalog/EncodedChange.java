package dev.allocsync.consul.catalog;

import static java.util.Objects.requireNonNull;

import dev.allocsync.consul.Json;
import dev.allocsync.model.Entry;
import dev.allocsync.plan.Change;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One change's share of a transaction. One of its operations holds only at the version that the change was planned on, so
 * one that arrives after a newer change fails instead of undoing it.
 *
 * @param entry what the change leaves in Consul
 * @param operations as JSON
 * @param sets how many results they give
 * @param guard the version that it depends on
 */
record EncodedChange(Change change, Entry entry, List<byte[]> operations, int sets, Revocations.@Nullable Guard guard) {
    /** No more than fit beside the instance itself; a resync finds any that are left. */
    private static final int MAX_SURPLUS = 32;

    /** @param conditional whether a write may name a version, other than that of what does not exist */
    static EncodedChange of(Change change, boolean conditional) {
        if (change instanceof Change.Register register) {
            // All checks, since one keeps its service's old tags until it is set again.
            Entry old = register.replaced();
            boolean setsService = register.changesDefinition();
            Builder builder = new Builder(change, old, conditional);
            if (setsService) {
                builder.add(Operation.Verb.SET, null);
            }
            change.entry().checks().forEach(check -> builder.add(Operation.Verb.SET, check));
            register.surplus().stream().limit(MAX_SURPLUS).forEach(check -> builder.add(Operation.Verb.DELETE, check));
            return builder.leaving(
                    setsService
                            ? change.entry()
                            : change.entry().withVersion(requireNonNull(old).version()));
        }
        if (change instanceof Change.SetHealth health) {
            Builder builder = new Builder(change, health.before(), conditional);
            if (health.changesTags()) {
                builder.add(Operation.Verb.SET, null);
            }
            (health.changesTags() ? health.entry().checks() : health.changed())
                    .forEach(check -> builder.add(Operation.Verb.SET, check));
            health.surplus().forEach(check -> builder.add(Operation.Verb.DELETE, check));
            return builder.leaving(change.entry());
        }
        Builder builder = new Builder(change, change.entry(), conditional);
        builder.add(Operation.Verb.DELETE, null);
        return builder.leaving(change.entry());
    }

    /** For an instance that was written another way. */
    static EncodedChange surplusOf(
            Change change, @Nullable Entry old, List<Entry.CheckState> surplus, boolean conditional) {
        Builder builder = new Builder(change, old, conditional);
        surplus.stream().limit(MAX_SURPLUS).forEach(check -> builder.add(Operation.Verb.DELETE, check));
        return builder.leaving(change.entry());
    }

    /** The checks of a change whose tags must wait. */
    static EncodedChange withoutTags(Change.SetHealth change) {
        Entry entry = change.entry().withDefinition(change.before().definition());
        EncodedChange checks = of(new Change.SetHealth(change.before(), entry, List.of()), true);
        return new EncodedChange(change, entry, checks.operations, checks.sets, checks.guard);
    }

    int bytes() {
        int bytes = 0;
        for (byte[] operation : operations) {
            bytes += operation.length + 1;
        }
        return bytes;
    }

    private static final class Builder {
        private final Change change;
        private final @Nullable Entry old;
        private final boolean conditional;
        private final List<byte[]> operations = new ArrayList<>();
        private int sets;
        private Revocations.@Nullable Guard guard;

        Builder(Change change, @Nullable Entry old, boolean conditional) {
            this.change = change;
            this.old = old;
            this.conditional = conditional;
        }

        /** @param check null for the service */
        void add(Operation.Verb verb, Entry.@Nullable CheckState check) {
            Entry entry = change.entry();
            // That a new check is absent would hold after a newer change too, so one that exists is named as well.
            Long own = versionOf(check);
            boolean isOfOld = own != null && own != Operation.ABSENT;
            Long version = operations.isEmpty() || (guard == null && isOfOld) ? own : null;
            if (version != null && isOfOld) {
                guard = new Revocations.Guard(entry.id(), check == null ? null : check.id(), version);
            }
            operations.add(Json.write(
                    check == null ? Operation.on(verb, entry, version) : Operation.on(verb, entry, check, version)));
            sets += verb == Operation.Verb.SET ? 1 : 0;
        }

        EncodedChange leaving(Entry entry) {
            return new EncodedChange(change, entry, operations, sets, guard);
        }

        private @Nullable Long versionOf(Entry.@Nullable CheckState check) {
            Entry.CheckState oldCheck = old == null || check == null ? null : old.check(check.id());
            if (old == null || (check != null && oldCheck == null)) {
                return Operation.ABSENT;
            }
            long version = oldCheck == null ? old.version() : oldCheck.version();
            return conditional && version > 0 ? version : null;
        }
    }
}
