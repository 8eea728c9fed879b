package dev.allocsync.sim;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Sets;
import dev.allocsync.consul.Token;
import dev.allocsync.consul.Tokens;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.Input;
import dev.allocsync.sync.SyncStatus;
import dev.allocsync.sync.machine.Questions;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Plays a leader's reconciler, orphan sweep and identities, which do nothing while the API server is away. */
final class Controller {
    private final World world;
    private final Replica replica;
    private final Cluster cluster;
    private final Map<WorkloadKey, Declaration> declared = new LinkedHashMap<>();
    private final Map<WorkloadKey, SyncStatus> statuses = new HashMap<>();

    Controller(World world, Replica replica) {
        this.world = world;
        this.replica = replica;
        this.cluster = replica.cluster;
    }

    /** Of the workload's present version. */
    Optional<SyncStatus> statusOf(App app) {
        return Optional.ofNullable(statuses.get(app.key))
                .filter(status -> status.version().equals(app.version));
    }

    void published(WorkloadKey key, @Nullable SyncStatus status) {
        statuses.compute(key, (same, old) -> status);
    }

    void round() {
        if (!replica.reachesApiServer() || !replica.isInTerm()) {
            return;
        }
        for (App app : List.copyOf(cluster.apps.values())) {
            if (app.version.deleting()
                    && statusOf(app).filter(SyncStatus::isSynced).isPresent()) {
                world.oracle.cleanup.released(replica, app);
                cluster.apps.remove(app.key.name());
                world.oracle.workloadsChanged(cluster);
            } else if (app.token != null && !app.token.isUsable() && !app.version.deleting()) {
                world.userOf(cluster).logIn(app);
            }
        }
        reconcile();
        replica.ask(machine -> {
            machine.entryCounts().keySet().stream()
                    .filter(key -> !cluster.apps.containsKey(key.name()))
                    .filter(key ->
                            !cluster.holdsOrphans || !machine.inheritedOrphans().contains(key))
                    .forEach(key -> replica.post(new Input.RemoveOrphans(key)));
            cluster.tokens
                    .entrySet()
                    .removeIf(token -> isRetired(token.getKey(), token.getValue())
                            && logOut(machine, token.getKey(), token.getValue()));
        });
    }

    /** Declares what has changed: everything for a new version, and else only the allocations that differ. */
    void reconcile() {
        if (replica.epoch == 0 || !replica.reachesApiServer()) {
            return;
        }
        for (WorkloadKey key : List.copyOf(declared.keySet())) {
            if (!cluster.apps.containsKey(key.name())) {
                declared.remove(key);
                replica.post(new Input.Forget(key));
            }
        }
        for (App app : cluster.apps.values()) {
            Declaration last = declared.get(app.key);
            Declaration whole = world.sabotage.on(
                    last, new Declaration(app.key, app.version, app.desired(), true, Set.of(), Set.of(), app.access()));
            declared.put(app.key, whole);
            if (!whole.equals(last)) {
                Declaration next = last != null && last.version().equals(whole.version())
                        ? difference(last.desired(), whole)
                        : whole;
                replica.post(new Input.Declare(next));
            }
        }
    }

    private static Declaration difference(Desired last, Declaration whole) {
        Desired now = whole.desired();
        List<Resolved> changed = now.allocations().stream()
                .filter(one -> !last.allocations().contains(one))
                .toList();
        return new Declaration(
                whole.key(),
                whole.version(),
                new Desired(changed, now.problems(), now.notices()),
                false,
                Sets.difference(namesIn(last), namesIn(now)),
                Set.of(),
                whole.access());
    }

    private static Set<String> namesIn(Desired desired) {
        return desired.allocations().stream()
                .map(one -> one.allocation().name())
                .collect(toSet());
    }

    private boolean isRetired(Token token, WorkloadKey key) {
        App app = cluster.apps.get(key.name());
        return app == null || !token.equals(app.token);
    }

    private boolean logOut(Questions machine, Token token, WorkloadKey key) {
        boolean isUnused =
                world.sabotage != Sabotage.NEVER_LOGS_OUT && replica.isInTerm() && machine.isUnused(key, token);
        if (isUnused) {
            world.oracle.cleanup.loggedOut(token);
            Tokens.end(token);
        }
        return isUnused;
    }
}
