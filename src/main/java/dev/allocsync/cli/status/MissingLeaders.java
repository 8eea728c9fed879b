package dev.allocsync.cli.status;

import dev.allocsync.cli.kubernetes.Operators;
import dev.allocsync.cli.settings.Setting;
import dev.allocsync.cli.settings.Settings;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.InstallNode;
import dev.allocsync.consul.ListedInstance;
import dev.allocsync.model.WorkloadKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;

/** Finds the installs that should stand behind the workloads, and have no leader. Their statuses may be out of date. */
record MissingLeaders(Operators operators, ConsulClient consul, Settings settings, Consumer<String> warn) {
    /**
     * @param namespaces those that are shown, or one empty name for all
     * @param listed what Consul has of their workloads
     */
    List<StatusReport.Leaderless> find(Set<String> namespaces, Map<WorkloadKey, List<ListedInstance>> listed) {
        Set<String> ids = new TreeSet<>();
        for (String namespace : namespaces) {
            ids.addAll(settings.clusterId().map(List::of).orElseGet(() -> idsOf(namespace, listed)));
        }
        if (ids.isEmpty()) {
            warn.accept("the cluster id is not known, so nothing shows whether an operator leads; give --cluster-id");
        }
        List<StatusReport.Leaderless> missing = new ArrayList<>();
        for (String id : ids) {
            Operators.Leader leader =
                    operators.leaderOf(id, settings.isOn(Setting.LEADER_ELECTION), () -> hasOwner(id));
            if (leader.presence() == Operators.Presence.ABSENT) {
                missing.add(new StatusReport.Leaderless(id, leader.message()));
            } else if (leader.presence() == Operators.Presence.FORBIDDEN) {
                warn.accept(leader.message());
            }
        }
        return missing;
    }

    private List<String> idsOf(String namespace, Map<WorkloadKey, List<ListedInstance>> listed) {
        return listed.entrySet().stream()
                .filter(pair -> pair.getKey().namespace().equals(namespace))
                .flatMap(pair -> pair.getValue().stream())
                .findAny()
                .map(instance -> List.of(instance.cluster()))
                .orElseGet(() -> operators.idsWatching(namespace));
    }

    private boolean hasOwner(String id) {
        try {
            return InstallNode.list(consul).stream()
                    .anyMatch(one -> one.clusterId().equals(id) && one.hasOwner());
        } catch (ConsulFailure unreadable) {
            // The reading of the instances has warned of that.
            return false;
        }
    }
}
