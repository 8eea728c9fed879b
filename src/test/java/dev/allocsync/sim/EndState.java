package dev.allocsync.sim;

import com.google.common.collect.Multiset;
import com.google.common.collect.Multisets;
import com.google.common.collect.TreeMultiset;
import dev.allocsync.consul.Layout;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Reason;
import dev.allocsync.sync.SyncStatus;
import java.util.List;
import java.util.Optional;

/** What must come to hold once the faults and the changes have ended. */
final class EndState {
    private final World world;

    EndState(World world) {
        this.world = world;
    }

    /** What is still wrong, if anything is. */
    Optional<Violation> unsettled() {
        return world.clusters.stream()
                .flatMap(cluster -> differences(cluster).or(() -> statuses(cluster)).or(() -> marks(cluster)).stream())
                .findFirst();
    }

    private Optional<Violation> statuses(Cluster cluster) {
        for (App app : cluster.apps.values()) {
            Optional<SyncStatus> status = cluster.leader().flatMap(leader -> leader.controller.statusOf(app));
            if (app.version.deleting()) {
                return Optional.of(new Violation("finalizer hangs", app.key + " " + status));
            }
            if (status.filter(known -> world.isOwner(cluster) ? isTrue(known, app) : isConflict(known))
                    .isEmpty()) {
                return Optional.of(new Violation("workload not Ready", app.key + " " + status));
            }
        }
        return Optional.empty();
    }

    private Optional<Violation> marks(Cluster cluster) {
        return world.isOwner(cluster)
                        && !world.hasTwins()
                        && world.consul.nodesOf(cluster.id).values().stream().anyMatch(node -> !node.checks.isEmpty())
                ? Optional.of(new Violation("a live cluster stays marked", cluster.id))
                : Optional.empty();
    }

    private Optional<Violation> differences(Cluster cluster) {
        Multiset<String> wanted = TreeMultiset.create();
        for (App app : cluster.apps.values()) {
            for (Pod pod : app.version.deleting() ? List.<Pod>of() : app.pods.values()) {
                app.services.forEach((port, service) -> wanted.add(listing(
                        app.nameOf(port) + " on " + placeOf(cluster, pod),
                        pod.address,
                        app.livesOf(pod, port),
                        service.overridesTags() ? List.of() : service.tags(),
                        app.checksOf(pod),
                        app.shouldPass(pod))));
            }
        }
        Multiset<String> listed = TreeMultiset.create();
        for (Entry entry : world.consul.entries()) {
            if (entry.isOwnedBy(cluster.id)
                    && (!cluster.holdsOrphans
                            || cluster.apps.containsKey(entry.workload().name()))) {
                listed.add(listing(entry));
            }
        }
        return !world.isOwner(cluster) || wanted.equals(listed)
                ? Optional.empty()
                : Optional.of(new Violation(
                        "Consul differs from the specs",
                        "lacks " + Multisets.difference(wanted, listed) + ", and has "
                                + Multisets.difference(listed, wanted)));
    }

    /** Its agent's name; empty for any other location. */
    private String placeOf(Cluster cluster, Pod pod) {
        boolean usesAgents = cluster.leader()
                .filter(leader -> leader.agentUse == Layout.AgentUse.EACH_NODE)
                .isPresent();
        return usesAgents && world.consul.members.containsKey(pod.node) ? pod.node : "";
    }

    /** Ready, and with the right counts. */
    private static boolean isTrue(SyncStatus status, App app) {
        int services = app.services.size();
        boolean fails = app.pods.values().stream().anyMatch(pod -> !app.shouldPass(pod) && !app.isDrained(pod));
        return status.isSynced()
                && status.allocations() == app.pods.size()
                && status.counts().checks()
                        == services
                                * app.pods.values().stream()
                                        .mapToInt(app::checksOf)
                                        .sum()
                && status.counts().instances().get(Health.PASSING)
                        == services
                                * app.pods.values().stream()
                                        .filter(app::shouldPass)
                                        .count()
                && status.checks().failure().isEmpty() == (!fails || services == 0);
    }

    private static boolean isConflict(SyncStatus status) {
        return status.problems().stream().anyMatch(problem -> problem.reason() == Reason.CONFLICT);
    }

    private String listing(Entry entry) {
        Definition definition = entry.definition();
        return listing(
                definition.name() + " on "
                        + (world.consul.members.containsKey(entry.location()) ? entry.location() : ""),
                definition.address(),
                definition.meta().get(App.LIVES),
                definition.tagOverride() ? List.of() : definition.tags(),
                entry.checks().size(),
                entry.health() == Health.PASSING);
    }

    private static String listing(
            String name, String address, String lives, List<String> tags, int checks, boolean passes) {
        return name + " " + address + " " + lives + " " + tags + " " + checks + (passes ? " passing" : " failing");
    }
}
