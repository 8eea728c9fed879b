package dev.allocsync.plan;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Streams;
import dev.allocsync.model.Check;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Probe;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One step from what Consul holds towards what a workload asks. */
public sealed interface Change {
    /** The entry as it will be; for a removal, as it was. */
    Entry entry();

    /** How many services and checks it writes or removes. */
    int size();

    /**
     * Writes the instance with all its checks, and removes those of ours that {@code before} has beyond them.
     *
     * @param before in a move, the entry at the old location, which a later change removes
     * @param entry has no location until one is chosen, if it is new or moves
     * @param statusSources for each new check that inherits its status, the IDs of the checks that gave it
     * @param tagSource the entry whose overridden tags it keeps; null if it has the spec's
     */
    record Register(
            Instance instance,
            @Nullable Entry before,
            Entry entry,
            Map<String, List<String>> statusSources,
            @Nullable Entry tagSource)
            implements Change {
        public Register with(Entry other) {
            return new Register(instance, before, other, statusSources, tagSource);
        }

        /** Placed on an agent, where a check that the agent probes has no output until it has done so. */
        public Register onAgent(String location, String writer) {
            List<Entry.CheckState> checks = Streams.zip(
                            instance.checks().stream(),
                            entry.checks().stream(),
                            (check, state) -> check.probe() instanceof Probe.Network
                                    ? state.withStatus(state.status(), "")
                                    : state)
                    .toList();
            return with(entry.at(location).withChecks(checks).writtenBy(writer));
        }

        /** What it overwrites. */
        public @Nullable Entry replaced() {
            return isMove() ? null : before;
        }

        public boolean isMove() {
            return before != null && !before.location().equals(entry.location());
        }

        /** Whether it is a new entry that carries on the health of another, as in a move or a rename. */
        public boolean succeedsAnother() {
            return isMove() || (before == null && !statusSources.isEmpty());
        }

        public boolean changesDefinition() {
            Entry old = replaced();
            return old == null
                    || !entry.definition().equals(old.definition())
                    || !entry.writer().equals(old.writer());
        }

        /**
         * Others may have set the tags again since they were read.
         *
         * @param present what the catalog has of {@link #tagSource} at this moment
         */
        public Register withTagsOf(@Nullable Entry present) {
            if (tagSource == null || present == null) {
                return this;
            }
            Definition stored = present.definition();
            // The same hash is enough, since a tool that sets tags may drop other fields.
            boolean stand = stored.hashMark().equals(tagSource.definition().hashMark())
                    || instance.definition().keepsTagsOf(stored);
            return stand ? with(entry.withDefinition(entry.definition().withTags(stored.tags()))) : this;
        }

        /** The checks that an agent probes, and that are to pass before its next probe. It takes a status only for a new ID. */
        public List<String> recovered() {
            Entry old = replaced();
            return instance.checks().stream()
                    .filter(check -> old != null && check.probe() instanceof Probe.Network)
                    .map(Check::id)
                    .filter(id -> requireNonNull(old).check(id) != null
                            && requireNonNull(old.check(id)).status()
                                    != requireNonNull(entry.check(id)).status())
                    .toList();
        }

        public List<Entry.CheckState> surplus() {
            Entry old = replaced();
            return old == null
                    ? List.of()
                    : old.checks().stream()
                            .filter(check -> entry.check(check.id()) == null)
                            .toList();
        }

        @Override
        public int size() {
            return 1 + entry.checks().size() + surplus().size();
        }
    }

    /**
     * Writes the checks that differ, and the tags that checks set. It adds or removes a check only to drain an entry
     * that cannot be registered anew.
     *
     * @param resent if the tags change, those of its checks that the spec gives: an agent takes tags only in a
     *     registration, and a check that this leaves out goes on showing the old ones
     */
    record SetHealth(Entry before, Entry entry, List<Check> resent) implements Change {
        public boolean changesTags() {
            return !entry.definition().tags().equals(before.definition().tags());
        }

        public List<Entry.CheckState> changed() {
            return entry.checks().stream()
                    .filter(check -> !check.equals(before.check(check.id())))
                    .toList();
        }

        public List<Entry.CheckState> surplus() {
            return before.checks().stream()
                    .filter(check -> entry.check(check.id()) == null)
                    .toList();
        }

        @Override
        public int size() {
            return (changesTags() ? 1 + entry.checks().size() : changed().size())
                    + surplus().size();
        }
    }

    record Deregister(Entry entry) implements Change {
        @Override
        public int size() {
            return 1;
        }
    }
}
