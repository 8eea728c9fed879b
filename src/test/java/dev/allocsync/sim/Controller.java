package dev.allocsync.sim;

import com.google.common.collect.ImmutableMultimap;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.consul.Token;
import dev.allocsync.consul.Tokens;
import dev.allocsync.controller.reconcile.AllocationsUnknown;
import dev.allocsync.controller.reconcile.Declarations;
import dev.allocsync.controller.sweep.OrphanTrial;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Install;
import dev.allocsync.model.Policy;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.Input;
import dev.allocsync.sync.SyncStatus;
import dev.allocsync.sync.machine.Questions;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Plays a leader's reconciler, with the real {@link Declarations}, and its orphan sweep and identities, which do nothing while the API server is away. */
final class Controller {
    private final World world;
    private final Replica replica;
    private final Cluster cluster;
    private final Declarations declarations;

    /** The last of each, without its allocations. */
    private final Map<WorkloadKey, Declaration> declared = new LinkedHashMap<>();

    private final Map<WorkloadKey, SyncStatus> statuses = new HashMap<>();

    Controller(World world, Replica replica) {
        this.world = world;
        this.replica = replica;
        this.cluster = replica.cluster;
        declarations = new Declarations(
                Install.of(cluster.id, App.TARGETS, Set.of()),
                (key, spec, variables) -> cluster.apps.get(key.name()).sourceOf(spec),
                Long.MAX_VALUE / 2,
                Stream::empty,
                key -> {});
    }

    /** Of the workload's present version. */
    Optional<SyncStatus> statusOf(App app) {
        return Optional.ofNullable(statuses.get(app.key))
                .filter(status -> status.version().equals(app.version));
    }

    void published(WorkloadKey key, @Nullable SyncStatus status) {
        statuses.compute(key, (same, old) -> status);
        if (status != null && status.edit() != null) {
            replica.after(world.time.between(1, 20), this::reconcile);
        }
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
            tryOrphans(machine.unprobedEntriesOf(cluster.holdsOrphans ? machine.inheritedOrphans() : Set.of()));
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
                declarations.forget(key);
                replica.post(new Input.Forget(key));
            }
        }
        cluster.apps.values().forEach(this::reconcile);
    }

    private void reconcile(App app) {
        ConsulWorkload resource = app.resource();
        Declaration next;
        try {
            next = declarations.of(
                    resource, Optional.ofNullable(statuses.get(app.key)), app.access(), List.of(), Optional.empty());
        } catch (AllocationsUnknown unknown) {
            throw new AssertionError(unknown);
        }
        if (!next.equals(declared.put(app.key, next.withoutAllocations()))) {
            replica.post(new Input.Declare(world.sabotage.on(next)));
        }
        if (replica.isInTerm()) {
            app.applied = declarations.appliedOf(resource).orElse(null);
        }
    }

    private void tryOrphans(List<Entry> held) {
        OrphanTrial trial = new OrphanTrial(
                new Install(cluster.id, App.TARGETS, Set.of(), Policy.NONE),
                (workload, host) -> CompletableFuture.completedFuture(replica.prober.addressesOf(host)),
                (targets, timeout) -> replica.prober.answering(targets));
        try {
            if (!held.isEmpty()) {
                replica.post(new Input.OrphansTried(trial.judge(held, ImmutableMultimap.of())));
            }
        } catch (IOException impossible) {
            throw new UncheckedIOException(impossible);
        }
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
