package dev.allocsync.sim;

import static java.util.Comparator.comparing;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A catalog node of the model. A batch is one transaction, in which each change depends on one version. */
final class ModelNode implements Location {
    private final ModelConsul consul;
    private final Wire wire;
    private final String cluster;
    private final String name;
    private final List<List<Change>> unanswered = new ArrayList<>();

    /** @param check null for the service */
    private record Subject(String entry, @Nullable String check) {
        /** Zero if it does not exist. */
        long versionIn(@Nullable Entry found) {
            Entry.CheckState state = found == null || check == null ? null : found.check(check);
            return check == null && found != null ? found.version() : state == null ? 0 : state.version();
        }
    }

    ModelNode(ModelConsul consul, Wire wire, String cluster, String name) {
        this.consul = consul;
        this.wire = wire;
        this.cluster = cluster;
        this.name = name;
    }

    @Override
    public List<Entry> read() throws ConsulFailure {
        wire.read();
        if (consul.members.containsKey(name) && !consul.nodes.containsKey(name)) {
            return List.of();
        }
        if (!consul.nodes.containsKey(name)) {
            wire.write(false, false, () -> consul.create(name) != null);
        }
        if (consul.isConditional) {
            unanswered.forEach(this::revoke);
            unanswered.clear();
        }
        Entry.Foreign failed = consul.hasFailed(name)
                ? new Entry.Foreign("Serf Health Status", Health.CRITICAL, Entry.Foreign.Kind.AGENT, false)
                : null;
        return ModelRegistry.entriesAt(name, consul).stream()
                .map(entry -> entry.withForeign(failed))
                .toList();
    }

    @Override
    public boolean isClearOf(WorkloadKey workload) throws ConsulFailure {
        wire.read();
        return (consul.members.containsKey(name) && !consul.nodes.containsKey(name))
                || ModelRegistry.isClearOf(workload, cluster, name, consul);
    }

    @Override
    public List<Outcome> write(List<? extends Change> changes, Token token) {
        return write(changes, token, null);
    }

    @Override
    public List<Outcome> writeFenced(List<Change.SetHealth> changes, FirstNode fence) {
        return write(changes, Token.parse("model", "operator"), fence);
    }

    @Override
    public boolean remove() throws ConsulFailure {
        wire.read();
        ModelConsul.Node node = consul.nodes.get(name);
        if (node != null && node.entries.isEmpty()) {
            wire.write(false, false, () -> {
                ModelConsul.Node now = consul.nodes.get(name);
                return now != null
                        && (!consul.isConditional || now.version == node.version)
                        && consul.nodes.remove(name) != null;
            });
        }
        return !consul.nodes.containsKey(name);
    }

    private List<Outcome> write(List<? extends Change> changes, Token token, @Nullable FirstNode fence) {
        List<Outcome> outcomes = new ArrayList<>();
        List<Change> sent = new ArrayList<>();
        for (Change change : changes) {
            ConsulFailure denial = ModelRegistry.denialOf(change, token, consul);
            if (denial != null) {
                outcomes.add(Outcome.failed(change, denial));
            } else if (wire.fate == Wire.Fate.ANSWERED && !holds(change)) {
                outcomes.add(
                        Outcome.failed(change, new ConsulFailure(ConsulFailure.Kind.OUT_OF_STEP, "index is stale")));
            } else {
                sent.add(change);
            }
        }
        List<Outcome> done = new ArrayList<>();
        try {
            if (!sent.isEmpty()) {
                wire.write(fence != null, true, () -> commit(sent, fence, done));
            }
            outcomes.addAll(done);
        } catch (ConsulFailure failure) {
            if (failure.kind() == ConsulFailure.Kind.UNAVAILABLE) {
                unanswered.add(sent);
            }
            sent.forEach(change -> outcomes.add(Outcome.failed(change, failure)));
        }
        return outcomes;
    }

    private boolean commit(List<Change> changes, @Nullable FirstNode fence, List<Outcome> done) {
        if (!changes.stream().allMatch(this::holds) || (fence != null && !ModelRecords.holds(fence, cluster, consul))) {
            return false;
        }
        for (Change change : changes) {
            Entry stored = consul.find(name, change.entry().id());
            if (change instanceof Change.Register register) {
                consul.define(register.instance());
                Entry source = register.tagSource() == null
                        ? null
                        : consul.find(
                                register.tagSource().location(),
                                register.tagSource().id());
                Entry next = ModelRegistry.registered(register, stored, source);
                done.add(asAnswered(
                        change, consul.put(register.changesDefinition() ? next : stored.withChecks(next.checks()))));
            } else if (change instanceof Change.SetHealth health) {
                done.add(asAnswered(change, consul.put(ModelRegistry.withHealth(stored, health))));
            } else {
                consul.remove(change.entry());
                done.add(Outcome.done(change, change.entry()));
            }
        }
        return true;
    }

    /** A transaction's answer tells only of what it has set. */
    private static Outcome asAnswered(Change change, Entry stored) {
        Entry entry = change.entry();
        List<Entry.CheckState> set =
                change instanceof Change.SetHealth health && !health.changesTags() ? health.changed() : entry.checks();
        entry = entry.withChecks(entry.checks().stream()
                .map(check -> set.contains(check) ? stored.check(check.id()) : check)
                .toList());
        if (change instanceof Change.Register register) {
            entry = register.changesDefinition()
                    ? entry.withDefinition(stored.definition()).withVersion(stored.version())
                    : entry.withVersion(register.before().version());
        } else if (change instanceof Change.SetHealth health && health.changesTags()) {
            entry = entry.withVersion(stored.version());
        }
        return Outcome.done(change, entry);
    }

    private boolean holds(Change change) {
        Entry stored = consul.find(name, change.entry().id());
        boolean setsService = change instanceof Change.Register register && register.changesDefinition();
        if (change instanceof Change.Deregister
                ? stored == null
                : !consul.nodes.containsKey(name) || (stored == null && !setsService)) {
            // Consul does not mind the removal of what is gone, unless that names a version.
            return change instanceof Change.Deregister && !consul.isConditional;
        }
        long expected = subjectOf(change).versionIn(replacedBy(change));
        return (expected != 0 && !consul.isConditional) || subjectOf(change).versionIn(stored) == expected;
    }

    /** Raises one of the versions that a transaction depends on, unless it can land no more as it is. */
    private void revoke(List<Change> changes) {
        List<Change> guarded = changes.stream()
                .filter(change -> subjectOf(change).versionIn(replacedBy(change)) != 0)
                .toList();
        if (!guarded.isEmpty() && guarded.stream().allMatch(this::holds)) {
            Subject subject = subjectOf(guarded.get(0));
            Entry stored = consul.find(name, subject.entry());
            long version = consul.nextIndex();
            consul.nodes
                    .get(name)
                    .entries
                    .put(
                            stored.id(),
                            subject.check() == null
                                    ? stored.withVersion(version)
                                    : stored.withChecks(stored.checks().stream()
                                            .map(check -> check.id().equals(subject.check())
                                                    ? check.withVersion(version)
                                                    : check)
                                            .toList()));
        }
    }

    private static Subject subjectOf(Change change) {
        List<Entry.CheckState> checks = List.of();
        if (change instanceof Change.SetHealth health && !health.changesTags()) {
            checks = Stream.concat(health.changed().stream(), health.surplus().stream())
                    .toList();
        } else if (change instanceof Change.Register register && !register.changesDefinition()) {
            checks = Stream.concat(change.entry().checks().stream(), register.surplus().stream())
                    .sorted(comparing(check -> register.before().check(check.id()) == null))
                    .toList();
        }
        return new Subject(
                change.entry().id(), checks.isEmpty() ? null : checks.get(0).id());
    }

    private static @Nullable Entry replacedBy(Change change) {
        if (change instanceof Change.Register register) {
            return register.replaced();
        }
        return change instanceof Change.SetHealth health ? health.before() : change.entry();
    }
}
