package dev.allocsync.sync.decide;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import dev.allocsync.model.Check;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.model.MaintenanceCheck;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Resolved;
import dev.allocsync.plan.Successors;
import dev.allocsync.sync.EntryView;
import dev.allocsync.sync.ProbeNeed;
import dev.allocsync.sync.RunningProbe;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Finds the probes that the operator runs for one allocation. It keeps the health of each registered check that no agent
 * probes. And it probes an instance that is about to enter service, so that one write says how it really is.
 */
public final class ProbeNeeds {
    private final AllocationView view;
    private final Map<String, ProbeNeed> needs = new LinkedHashMap<>(2);

    /** By the ID of each registered check. */
    private final Map<String, Health> statuses = new HashMap<>(4);

    private final Set<String> onCatalogNodes = new HashSet<>(4);

    private ProbeNeeds(AllocationView view) {
        this.view = view;
        for (EntryView one : view.entries()) {
            if (one.entry().isOwnedBy(view.install().cluster())) {
                for (Entry.CheckState state : one.entry().checks()) {
                    statuses.putIfAbsent(state.id(), state.status());
                    if (!one.location().isAgent()) {
                        onCatalogNodes.add(state.id());
                    }
                }
            }
        }
    }

    /** By the ID of each check. */
    public static Map<String, ProbeNeed> of(AllocationView view) {
        return view.desired() == null && view.trial() == null ? Map.of() : new ProbeNeeds(view).find();
    }

    /** A later need of a check replaces an earlier one. */
    private Map<String, ProbeNeed> find() {
        Resolved desired = view.desired();
        Trial trial = view.trial();
        if (desired != null) {
            view.probes().forEach((id, running) -> {
                // The check of a Reach stays registered when Kubernetes decides its status again.
                if (!(running.probe() instanceof Probe.Reach)) {
                    keepHealth(id, running.probe());
                }
            });
            desired.unwritten().forEach(check -> keepHealth(check.id(), check.probe()));
        }
        if (trial != null) {
            if (desired != null) {
                trial.appliedChecks().forEach(check -> keepHealth(check.id(), check.probe()));
            }
            trial.probes().forEach(this::tryOut);
        }
        for (Instance instance : desired == null ? List.<Instance>of() : desired.instances()) {
            instance.checks().forEach(check -> follow(instance, check));
        }
        return needs;
    }

    /** For a check that is probed for as long as an entry has it. */
    private void keepHealth(String id, Probe probe) {
        if (probe instanceof Probe.Periodic periodic && statuses.containsKey(id) && !isLeftToAgent(id, probe)) {
            need(id, periodic, ProbeNeed.Role.HEALTH, false);
        }
    }

    private void tryOut(String id, Probe.Periodic probe) {
        boolean isAgents = statuses.containsKey(id)
                ? isLeftToAgent(id, probe)
                : probe instanceof Probe.Network && requireNonNull(view.trial()).isForAgent();
        // It starts as critical, since thresholds would let a check that fails keep the status of an agent's.
        needs.putIfAbsent(
                id,
                new ProbeNeed(
                        probe,
                        isAgents ? ProbeNeed.Role.TRIAL : ProbeNeed.Role.HEALTH,
                        isAgents ? Health.CRITICAL : statuses.getOrDefault(id, Health.CRITICAL),
                        false));
    }

    private void follow(Instance instance, Check check) {
        String id = check.id();
        if (!(check.probe() instanceof Probe.Periodic probe)) {
            needs.remove(id);
            return;
        }
        Health stored = statuses.get(id);
        RunningProbe running = view.probes().get(id);
        boolean isAwaited = stored == null
                ? check.initialStatus() == null && isNew(instance)
                : stored == Health.CRITICAL && isEntering(instance);
        if (!isLeftToAgent(id, probe)) {
            if (stored != null || isAwaited || running != null) {
                need(id, probe, ProbeNeed.Role.HEALTH, isAwaited);
            }
        } else if (isAwaited || (running != null && stored != Health.PASSING && mayYetLetPass(running))) {
            need(id, probe, ProbeNeed.Role.FIRST_LOOK, isAwaited);
        }
    }

    private static boolean mayYetLetPass(RunningProbe running) {
        return running.role() == ProbeNeed.Role.FIRST_LOOK && (!running.hasAnswered() || running.passes());
    }

    private boolean isLeftToAgent(String id, Probe probe) {
        return probe instanceof Probe.Network
                && (statuses.containsKey(id) ? !onCatalogNodes.contains(id) : view.isForAgent());
    }

    /** Whether it has no health to inherit. One that overwrites its own entry's dead address does so at once. */
    private boolean isNew(Instance instance) {
        Resolved desired = requireNonNull(view.desired());
        return view.install().isComplete()
                && Iterables.all(
                        view.entries(),
                        one -> !one.entry().definition().isAtPlaceOf(instance.definition())
                                && !(one.entry().id().equals(instance.id())
                                        && !one.isLeaving()
                                        && Successors.isWithdrawn(one.entry(), desired)));
    }

    /** Whether it has turned ready, or its drain has ended, and Consul has yet to be told. */
    private boolean isEntering(Instance instance) {
        EntryView own = view.entryOf(instance);
        if (own == null) {
            return false;
        }
        boolean wasOut = Iterables.any(own.entry().checks(), state -> MaintenanceCheck.hasId(state.id()));
        for (Check check : instance.checks()) {
            if (check.probe() instanceof Probe.Fixed fixed) {
                if (fixed.status() != Health.PASSING) {
                    return false;
                }
                wasOut |= statuses.get(check.id()) == Health.CRITICAL;
            }
        }
        return wasOut;
    }

    private void need(String id, Probe.Periodic probe, ProbeNeed.Role role, boolean isAwaited) {
        needs.put(id, new ProbeNeed(probe, role, statuses.getOrDefault(id, Health.CRITICAL), isAwaited));
    }
}
