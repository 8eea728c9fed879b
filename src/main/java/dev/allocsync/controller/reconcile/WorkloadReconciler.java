package dev.allocsync.controller.reconcile;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.consul.Access;
import dev.allocsync.controller.gate.ReadinessGate;
import dev.allocsync.controller.status.StatusWriter;
import dev.allocsync.identity.Identities;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.SyncLoop;
import dev.allocsync.sync.SyncStatus;
import dev.allocsync.sync.SyncStatuses;
import dev.allocsync.threads.WorkloadLog;
import dev.allocsync.upstream.Upstreams;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.MDC;

/**
 * Declares what a workload asks for, and reports how it stands. It never waits for Consul: the sync loop wakes it when
 * there is news. Nothing is declared before the finalizer is on.
 */
public final class WorkloadReconciler implements Reconciler<ConsulWorkload> {
    private final Finalizer finalizer;
    private final Declarations declarations;
    private final Identities identities;
    private final Upstreams upstreams;
    private final SyncLoop sync;
    private final SyncStatuses board;
    private final StatusWriter statuses;
    private final ReadinessGate gate;
    private final Consumer<WorkloadKey> wake;

    public WorkloadReconciler(
            Finalizer finalizer,
            Declarations declarations,
            Identities identities,
            Upstreams upstreams,
            SyncLoop sync,
            SyncStatuses board,
            StatusWriter statuses,
            ReadinessGate gate,
            Consumer<WorkloadKey> wake) {
        this.finalizer = finalizer;
        this.declarations = declarations;
        this.identities = identities;
        this.upstreams = upstreams;
        this.sync = sync;
        this.board = board;
        this.statuses = statuses;
        this.gate = gate;
        this.wake = wake;
        board.listen(this::standingChanged);
    }

    @Override
    public UpdateControl<ConsulWorkload> reconcile(ConsulWorkload given, Context<ConsulWorkload> context) {
        UpdateControl<ConsulWorkload> control = UpdateControl.noUpdate();
        try (MDC.MDCCloseable unused = WorkloadLog.enter(WorkloadKey.of(given))) {
            // The given one may be gone, and another may have its name by now.
            context.getPrimaryCache()
                    .get(ResourceID.fromResource(given))
                    .flatMap(this::attend)
                    .ifPresent(control::rescheduleAfter);
        }
        return control;
    }

    /** Returns when to look again. */
    private Optional<Duration> attend(ConsulWorkload workload) {
        boolean held = workload.hasFinalizer(ConsulWorkload.FINALIZER);
        if (workload.isMarkedForDeletion()) {
            return held ? cleanUp(workload) : cleanUpUnheld(workload);
        }
        if (!held && !finalizer.putOn(workload)) {
            return Optional.empty();
        }
        Optional<SyncStatus> standing = declare(workload);
        Optional<Duration> gateAgain = standing.flatMap(known -> gate.open(workload, known));
        Optional<Duration> statusAgain = statuses.report(workload, standing, upstreams.countsOf(workload));
        return Stream.concat(gateAgain.stream(), statusAgain.stream()).min(Duration::compareTo);
    }

    private Optional<Duration> cleanUp(ConsulWorkload workload) {
        Optional<SyncStatus> standing = declare(workload)
                .map(known -> known.isSynced()
                        ? identities.release(workload).map(known::with).orElse(known)
                        : known);
        if (standing.filter(SyncStatus::isSynced).isPresent()) {
            finalizer.takeOff(workload);
            return Optional.empty();
        }
        return statuses.report(workload, standing, List.of());
    }

    /** Someone took our finalizer off, and another keeps the workload. It is no orphan yet, so no sweep would come. */
    private Optional<Duration> cleanUpUnheld(ConsulWorkload workload) {
        if (declare(workload).filter(SyncStatus::isSynced).isPresent()) {
            identities.release(workload);
        }
        return Optional.empty();
    }

    /** The standing is empty until the loop has seen this version. */
    private Optional<SyncStatus> declare(ConsulWorkload workload) {
        Access access = identities.accessOf(workload);
        List<Problem> problems = new ArrayList<>(upstreams.declare(workload, access));
        if (access instanceof Access.Withheld withheld) {
            problems.add(0, withheld.problem());
        }
        // A deletion's problems are added afterwards, so that the loop removes and confirms whatever they are.
        boolean deleting = workload.isMarkedForDeletion();
        Declaration declaration;
        try {
            declaration = declarations.of(workload, access, deleting ? List.of() : problems);
        } catch (Declarations.AllocationsUnknown unknown) {
            return Optional.of(unknown.why)
                    .filter(why -> why.reason() != Reason.PROGRESSING)
                    .map(why -> SyncStatus.undeclared(Declaration.Version.of(workload), why));
        }
        sync.declare(declaration);
        return board.standingOf(declaration.key())
                .filter(standing -> standing.version().equals(declaration.version()))
                .map(standing -> deleting && !problems.isEmpty() ? standing.with(problems.get(0)) : standing);
    }

    private void standingChanged(WorkloadKey key, @Nullable SyncStatus standing) {
        if (standing == null) {
            declarations.forget(key);
            statuses.forget(key);
            upstreams.forget(key);
            identities.retire(key);
        }
        // Also after forgetting, in case a workload of that name has just been created again.
        if (standing == null || !standing.version().uid().isEmpty()) {
            wake.accept(key);
        }
    }
}
