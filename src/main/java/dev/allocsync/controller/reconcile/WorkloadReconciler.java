package dev.allocsync.controller.reconcile;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.consul.Access;
import dev.allocsync.controller.gate.ReadinessGate;
import dev.allocsync.controller.status.StatusWriter;
import dev.allocsync.identity.Identities;
import dev.allocsync.model.FailingCheck;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.Standing;
import dev.allocsync.sync.SyncStatus;
import dev.allocsync.sync.run.SyncLoop;
import dev.allocsync.sync.run.SyncStatuses;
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
    private final SyncStatuses syncStatuses;
    private final StatusWriter statuses;
    private final ReadinessGate gate;

    public WorkloadReconciler(
            Finalizer finalizer,
            Declarations declarations,
            Identities identities,
            Upstreams upstreams,
            SyncLoop sync,
            SyncStatuses syncStatuses,
            StatusWriter statuses,
            ReadinessGate gate,
            Consumer<WorkloadKey> wake) {
        this.finalizer = finalizer;
        this.declarations = declarations;
        this.identities = identities;
        this.upstreams = upstreams;
        this.sync = sync;
        this.syncStatuses = syncStatuses;
        this.statuses = statuses;
        this.gate = gate;

        syncStatuses.listen((key, status) -> {
            if (status != null && !status.version().uid().isEmpty()) {
                wake.accept(key);
            }
        });
    }

    @Override
    public UpdateControl<ConsulWorkload> reconcile(ConsulWorkload given, Context<ConsulWorkload> context) {
        UpdateControl<ConsulWorkload> control = UpdateControl.noUpdate();
        WorkloadKey key = WorkloadKey.of(given);
        try (MDC.MDCCloseable unused = WorkloadLog.enter(key)) {
            // The given one may be gone, and another may have its name by now.
            context.getPrimaryCache()
                    .get(ResourceID.fromResource(given))
                    .ifPresentOrElse(
                            workload -> attend(workload).ifPresent(control::rescheduleAfter), () -> forget(key));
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
        WorkloadSpec applied = declarations.appliedSpecOf(workload);
        Optional<Problem> obstacle =
                identities.edits().obstacleTo(WorkloadKey.of(workload), applied, workload.getSpec());
        Access access = identities.accessOf(workload, obstacle.isPresent() ? applied : workload.getSpec());
        List<Problem> problems = problemsOf(workload, access);
        Optional<SyncStatus> status = declare(workload, access, problems, obstacle);
        String activity = problems.stream()
                .filter(problem -> problem.reason() == Reason.PROGRESSING)
                .map(Problem::message)
                .findFirst()
                .orElse("writing to Consul");
        Optional<Duration> gateAgain = status.flatMap(known -> gate.open(workload, known));
        Optional<Duration> statusAgain = statuses.report(
                workload, status, activity, upstreams.countsOf(workload), () -> declarations.appliedOf(workload));
        return Stream.concat(gateAgain.stream(), statusAgain.stream()).min(Duration::compareTo);
    }

    private Optional<Duration> cleanUp(ConsulWorkload workload) {
        // A rejected install writes nothing to Consul, so it does not wait for a logout.
        Optional<SyncStatus> status = declareDeletion(workload)
                .map(known -> known.isSynced() && sync.standing().title() != Standing.Title.REJECTED
                        ? identities.release(workload).map(known::with).orElse(known)
                        : known);
        if (status.filter(SyncStatus::isSynced).isPresent()) {
            finalizer.takeOff(workload);
            return Optional.empty();
        }
        return statuses.report(
                workload,
                status,
                "waiting for the catalog to list none of its instances",
                List.of(),
                () -> declarations.appliedOf(workload));
    }

    /** Someone took our finalizer off, and another keeps the workload. It is no orphan yet, so no sweep would come. */
    private Optional<Duration> cleanUpUnheld(ConsulWorkload workload) {
        if (declareDeletion(workload).filter(SyncStatus::isSynced).isPresent()
                && sync.standing().title() != Standing.Title.REJECTED) {
            identities.release(workload);
        }
        return Optional.empty();
    }

    /** Declares its upstreams, and returns the problems that it has besides its spec's. */
    private List<Problem> problemsOf(ConsulWorkload workload, Access access) {
        List<Problem> problems = new ArrayList<>(upstreams.declare(workload, access));
        if (access instanceof Access.Withheld withheld) {
            problems.add(0, withheld.problem());
        }
        return problems;
    }

    private Optional<SyncStatus> declareDeletion(ConsulWorkload workload) {
        identities.edits().forget(WorkloadKey.of(workload));
        Access access = identities.accessOf(workload, workload.getSpec());
        return declare(workload, access, problemsOf(workload, access), Optional.empty());
    }

    /** The status is empty until the loop has seen this version. */
    private Optional<SyncStatus> declare(
            ConsulWorkload workload, Access access, List<Problem> problems, Optional<Problem> obstacle) {
        List<FailingCheck> failing = statuses.recall(workload);
        if (!failing.isEmpty()) {
            sync.recall(WorkloadKey.of(workload), failing);
        }
        // A deletion's problems are added afterwards, so that the loop removes and confirms whatever they are.
        boolean deleting = workload.isMarkedForDeletion();
        Declaration declaration;
        try {
            declaration = declarations.of(
                    workload,
                    syncStatuses.of(WorkloadKey.of(workload)),
                    access,
                    deleting ? List.of() : problems,
                    obstacle);
        } catch (AllocationsUnknown unknown) {
            return Optional.of(unknown.why)
                    .filter(why -> why.reason() != Reason.PROGRESSING)
                    .map(why -> SyncStatus.undeclared(Declaration.Version.of(workload), why));
        }
        sync.declare(declaration);
        return syncStatuses
                .of(declaration.key())
                .filter(status -> status.version().equals(declaration.version()))
                .map(status -> deleting && !problems.isEmpty() ? status.with(problems.get(0)) : status);
    }

    private void forget(WorkloadKey key) {
        sync.forget(key);
        declarations.forget(key);
        statuses.forget(key);
        upstreams.forget(key);
        identities.edits().forget(key);
        identities.retire(key);
    }
}
