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
import dev.allocsync.plan.Planner;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/** The model's agent. Each change is a request of its own, and none is conditional. */
final class ModelAgent implements Location {
    private final ModelConsul consul;
    private final Wire wire;
    private final String cluster;

    ModelAgent(ModelConsul consul, Wire wire, String cluster) {
        this.consul = consul;
        this.wire = wire;
        this.cluster = cluster;
    }

    @Override
    public List<Entry> read() throws ConsulFailure {
        wire.read();
        return ModelRegistry.entriesAt(ModelConsul.AGENT, consul).stream()
                .map(ModelAgent::withoutVersions)
                .toList();
    }

    @Override
    public List<Entry> changedHealth(List<Entry> entries) throws ConsulFailure {
        wire.read();
        List<Entry> changed = new ArrayList<>();
        for (Entry entry : entries) {
            Entry stored = consul.find(ModelConsul.AGENT, entry.id());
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
        wire.read();
        return ModelRegistry.isClearOf(workload, cluster, ModelConsul.AGENT, consul);
    }

    @Override
    public List<Outcome> write(List<? extends Change> changes, Token token) {
        List<Outcome> outcomes = new ArrayList<>();
        for (Change planned : changes) {
            try {
                ConsulFailure denial = ModelRegistry.denialOf(planned, token, consul);
                if (denial != null) {
                    throw denial;
                }
                Change change = planned instanceof Change.Register register ? asOfNow(register) : planned;
                wire.write(false, true, () -> apply(change));
                outcomes.add(Outcome.done(change, change.entry()));
            } catch (ConsulFailure failure) {
                outcomes.add(Outcome.failed(planned, failure));
                if (failure.isOutage()) {
                    break;
                }
            }
        }
        return outcomes;
    }

    /** With the tags and the inherited statuses of this moment. */
    private Change.Register asOfNow(Change.Register change) {
        Entry entry = change.entry();
        List<Entry.CheckState> checks = new ArrayList<>(entry.checks());
        checks.replaceAll(check -> {
            List<Entry.CheckState> forebears = change.forebears().getOrDefault(check.id(), List.of()).stream()
                    .flatMap(id -> Stream.ofNullable(
                                    consul.find(ModelConsul.AGENT, id.substring(0, id.lastIndexOf('.'))))
                            .map(old -> old.check(id)))
                    .filter(Objects::nonNull)
                    .toList();
            return forebears.isEmpty() ? check : check.withStatus(Inheritance.statusOf(forebears), "");
        });
        Entry stored = change.keepsTags() ? consul.find(ModelConsul.AGENT, entry.id()) : null;
        return change.with(entry.withChecks(checks).withDefinition(Planner.withTagsOf(stored, entry.definition())));
    }

    private boolean apply(Change change) {
        Entry stored = consul.find(ModelConsul.AGENT, change.entry().id());
        if (change instanceof Change.Register register) {
            register.instance().checks().stream()
                    .filter(check -> check.probe() instanceof Probe.Network)
                    .forEach(check -> consul.probed.add(check.id()));
            Entry next = ModelRegistry.registered(register, stored, null);
            // It keeps the status of a check that it probes already.
            consul.put(next.withChecks(next.checks().stream()
                    .map(check ->
                            stored != null && stored.check(check.id()) != null && consul.probed.contains(check.id())
                                    ? stored.check(check.id())
                                    : check)
                    .toList()));
        } else if (change instanceof Change.SetHealth health) {
            if (stored == null || health.changed().stream().anyMatch(check -> stored.check(check.id()) == null)) {
                return false;
            }
            consul.put(ModelRegistry.withHealth(stored, health));
        } else {
            consul.remove(change.entry());
        }
        return true;
    }

    private static Map<String, Health> statusesOf(Entry entry) {
        return entry.checks().stream().collect(toMap(Entry.CheckState::id, Entry.CheckState::status));
    }

    private static Entry withoutVersions(Entry entry) {
        return entry.withVersion(0)
                .withChecks(entry.checks().stream()
                        .map(check -> check.withVersion(0))
                        .toList());
    }
}
