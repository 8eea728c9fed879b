package dev.allocsync.sim;

import static java.util.stream.Collectors.toMap;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Inheritance;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An agent of the model. Each change is a request of its own, and none is conditional. */
final class ModelAgent implements Location {
    private final ModelConsul consul;
    private final Wire wire;
    private final String cluster;

    private final @Nullable ModelMember member;
    private final ModelConsul store;
    private final String name;

    /** @param member null for the one agent of agent mode */
    ModelAgent(ModelConsul consul, Wire wire, String cluster, @Nullable ModelMember member) {
        this.consul = consul;
        this.wire = wire;
        this.cluster = cluster;
        this.member = member;
        store = member == null ? consul : member.own;
        name = member == null ? ModelConsul.AGENT : member.name;
    }

    @Override
    public List<Entry> read() throws ConsulFailure {
        receive();
        wire.read();
        return (member == null ? ModelRegistry.entriesAt(name, consul) : member.compared())
                .stream().map(ModelAgent::withoutVersions).toList();
    }

    @Override
    public List<Entry> changedHealth(List<Entry> entries) throws ConsulFailure {
        receive();
        wire.read();
        List<Entry> changed = new ArrayList<>();
        for (Entry entry : entries) {
            Entry stored = store.find(name, entry.id());
            if (entry.settled() && stored == null && !entry.checks().isEmpty()) {
                changed.add(entry.unsettled());
            } else if (entry.settled() && stored != null && !statusesOf(stored).equals(statusesOf(entry))) {
                changed.add(entry.withChecks(withoutVersions(stored).checks()));
            }
        }
        return changed;
    }

    @Override
    public boolean isClearOf(WorkloadKey workload) throws ConsulFailure {
        receive();
        wire.read();
        return ModelRegistry.isClearOf(workload, cluster, name, consul);
    }

    @Override
    public List<Outcome> write(List<? extends Change> changes, Token token) {
        List<Outcome> outcomes = new ArrayList<>();
        for (Change planned : changes) {
            try {
                receive();
                ConsulFailure denial = ModelRegistry.denialOf(planned, token, consul);
                if (denial != null) {
                    throw denial;
                }
                Change change = planned instanceof Change.Register register ? asOfNow(register) : planned;
                wire.write(false, true, () -> apply(change));
                outcomes.add(Outcome.done(change, readBack(change)));
            } catch (ConsulFailure failure) {
                outcomes.add(Outcome.failed(planned, failure));
                if (failure.isOutage()) {
                    break;
                }
            }
        }
        return outcomes;
    }

    private Entry readBack(Change change) {
        Entry stored = store.find(name, change.entry().id());
        return stored != null && change instanceof Change.Register register && register.succeedsAnother()
                ? change.entry().correctedBy(withoutVersions(stored))
                : change.entry();
    }

    /** With the tags and the inherited statuses of this moment. */
    private Change.Register asOfNow(Change.Register change) {
        Entry entry = change.entry();
        List<Entry.CheckState> checks = new ArrayList<>(entry.checks());
        checks.replaceAll(check -> {
            List<Entry.CheckState> statusSources = change.statusSources().getOrDefault(check.id(), List.of()).stream()
                    .flatMap(id -> Stream.ofNullable(store.find(name, id.substring(0, id.lastIndexOf('.'))))
                            .map(old -> old.check(id)))
                    .filter(Objects::nonNull)
                    .toList();
            return statusSources.isEmpty() ? check : check.withStatus(Inheritance.statusOf(statusSources), "");
        });
        Entry source = change.tagSource();
        return change.with(entry.withChecks(checks))
                .withTagsOf(source == null ? null : store.find(source.location(), source.id()));
    }

    private boolean apply(Change change) {
        Entry stored = store.find(name, change.entry().id());
        if (change instanceof Change.Register register) {
            consul.define(register.instance());
            register.instance().checks().stream()
                    .filter(check -> check.probe() instanceof Probe.Network)
                    .forEach(check -> consul.probed.add(check.id()));
            Entry next = ModelRegistry.registered(register, stored, null);
            // It keeps the status of a check that it probes already.
            store.put(next.withChecks(next.checks().stream()
                    .map(check -> stored != null
                                    && stored.check(check.id()) != null
                                    && consul.probed.contains(check.id())
                                    && !register.recovered().contains(check.id())
                            ? stored.check(check.id())
                            : check)
                    .toList()));
        } else if (change instanceof Change.SetHealth health) {
            if (stored == null
                    || health.changed().stream()
                            .anyMatch(check -> stored.check(check.id()) == null
                                    && health.before().check(check.id()) != null)) {
                return false;
            }
            store.put(ModelRegistry.withHealth(stored, health));
        } else {
            store.remove(change.entry());
        }
        if (member != null) {
            member.sync(change.entry().id());
        }
        return true;
    }

    private void receive() throws ConsulFailure {
        if (member != null) {
            member.receive(wire);
        }
    }

    /** With the outputs of those that do not pass. */
    private static Map<String, String> statusesOf(Entry entry) {
        return entry.checks().stream()
                .collect(toMap(
                        Entry.CheckState::id,
                        check -> check.status() + (check.status() == Health.PASSING ? "" : check.output())));
    }

    static Entry withoutVersions(Entry entry) {
        return entry.withVersion(0)
                .withChecks(entry.checks().stream()
                        .map(check -> check.withVersion(0))
                        .toList());
    }
}
