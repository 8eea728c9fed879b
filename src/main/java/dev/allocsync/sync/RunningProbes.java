package dev.allocsync.sync;

import dev.allocsync.model.Check;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Probe;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.probe.Probes;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The probes that the operator runs for one workload. */
final class RunningProbes {
    private final Probes probes;
    private final boolean consulProbesNetwork;
    private final Runnable onChange;
    private final Set<String> running = new HashSet<>();

    RunningProbes(Probes probes, boolean consulProbesNetwork, Runnable onChange) {
        this.probes = probes;
        this.consulProbesNetwork = consulProbesNetwork;
        this.onChange = onChange;
    }

    /** A probe starts once its check is registered. It goes on while the check is asked for, or is held in Consul. */
    void follow(WorkloadKey key, Desired desired, View view) {
        Set<String> needless = new HashSet<>(running);
        desired.instances().forEach(instance -> {
            for (Check check : instance.checks()) {
                if (!needless.remove(check.id())) {
                    startIfRegistered(key, check, view.owned(instance.id()));
                }
            }
        });
        if (!needless.isEmpty()) {
            view.entriesOf(key).forEach(entry -> entry.checks().forEach(state -> needless.remove(state.id())));
            needless.forEach(probes::stop);
            running.removeAll(needless);
        }
    }

    private void startIfRegistered(WorkloadKey key, Check check, @Nullable Entry entry) {
        if (entry != null
                && check.probe() instanceof Probe.Periodic probe
                && !(consulProbesNetwork && probe instanceof Probe.Network)) {
            Entry.CheckState state = entry.check(check.id());
            if (state != null) {
                running.add(check.id());
                probes.start(key, check.id(), probe, state.status(), verdict -> onChange.run());
            }
        }
    }

    boolean isProbed(String checkId) {
        return consulProbesNetwork || running.contains(checkId);
    }

    void stopAll() {
        running.forEach(probes::stop);
        running.clear();
    }
}
