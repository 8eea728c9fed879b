package dev.allocsync.sim;

import com.google.common.collect.Sets;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Member;
import dev.allocsync.model.Entry;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A member's agent. It has entries of its own, and makes its node in the catalog equal to them now and then. */
final class ModelMember {
    final String name;

    /** Holds its one node. */
    ModelConsul own = new ModelConsul(false);

    Member.State state = Member.State.GONE;
    Trouble trouble = Trouble.NONE;

    /** When its state last changed. */
    long changedAt = Long.MIN_VALUE;

    private final ModelConsul catalog;
    private int wipes;

    enum Trouble {
        NONE,
        KILLED,
        HANGS,
        REFUSES
    }

    ModelMember(String name, ModelConsul catalog) {
        this.name = name;
        this.catalog = catalog;
        own.create(name);
    }

    Member listed() {
        return new Member(name, "127.0.0.1", name + wipes, state);
    }

    boolean isRunning() {
        return state == Member.State.ALIVE && trouble != Trouble.KILLED && trouble != Trouble.HANGS;
    }

    void join() {
        state = Member.State.ALIVE;
        trouble = Trouble.NONE;
        catalog.create(name);
    }

    void leave() {
        state = Member.State.GONE;
        trouble = Trouble.KILLED;
        catalog.nodes.remove(name);
    }

    void wipe() {
        wipes++;
        own.nodes.get(name).entries.clear();
    }

    /** Returns whether the catalog has changed. */
    boolean syncAll() {
        boolean hasChanged = false;
        for (String id : Sets.union(
                        catalog.create(name).entries.keySet(),
                        own.nodes.get(name).entries.keySet())
                .immutableCopy()) {
            hasChanged |= sync(id);
        }
        return hasChanged;
    }

    boolean sync(String id) {
        Entry entry = own.find(name, id);
        boolean differs = !isSame(entry, catalog.find(name, id));
        if (entry == null) {
            catalog.create(name).entries.remove(id);
        } else {
            catalog.create(name);
            catalog.put(entry);
        }
        return differs;
    }

    /** Its entries, and those that only the catalog has. Those on which the two differ are unsettled. */
    List<Entry> compared() {
        Map<String, Entry> listed =
                new TreeMap<>(catalog.nodes.containsKey(name) ? catalog.nodes.get(name).entries : Map.of());
        List<Entry> entries = new ArrayList<>();
        for (Entry entry : own.entries()) {
            Entry there = listed.remove(entry.id());
            List<Entry.CheckState> ghosts = there == null
                    ? List.of()
                    : there.checks().stream()
                            .filter(check -> entry.check(check.id()) == null)
                            .toList();
            entries.add(
                    isSame(entry, there)
                            ? entry
                            : entry.withChecks(Stream.concat(entry.checks().stream(), ghosts.stream())
                                            .toList())
                                    .unsettled());
        }
        listed.values().forEach(ghost -> entries.add(ghost.unsettled()));
        return entries;
    }

    /** Decides the fate of a request to it. */
    void receive(Wire wire) throws ConsulFailure {
        if (trouble == Trouble.REFUSES) {
            throw new ConsulFailure(ConsulFailure.Kind.DENIED, "ACL not found");
        }
        wire.fate =
                trouble == Trouble.KILLED ? Wire.Fate.REFUSED : trouble == Trouble.HANGS ? Wire.Fate.LOST : wire.fate;
    }

    static boolean isSame(@Nullable Entry one, @Nullable Entry other) {
        if (one == null || other == null) {
            return one == null && other == null;
        }
        return ModelAgent.withoutVersions(one).equals(ModelAgent.withoutVersions(other));
    }
}
