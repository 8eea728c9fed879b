package dev.allocsync.sync.machine;

import dev.allocsync.consul.Access;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Token;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.Cause;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.Input;
import dev.allocsync.sync.decide.WriteTopic;
import dev.allocsync.sync.install.Ownership;
import dev.allocsync.sync.observed.KnownLocation;
import dev.allocsync.sync.observed.MemberAgent;
import dev.allocsync.sync.write.Batching;
import java.util.Set;

/** Sends what waits in the queue, and takes the outcomes in. */
final class Writing {
    private final Parts parts;
    private final Agenda agenda;

    Writing(Parts parts, Agenda agenda) {
        this.parts = parts;
        this.agenda = agenda;
    }

    void send() {
        Layout layout = parts.locations().layout();
        if (layout == null || parts.locations().hasObstacle()) {
            return;
        }
        Ownership ownership = parts.ownership();
        Batching.Terms terms = new Batching.Terms(
                layout,
                ownership.authority(),
                ownership.fence(),
                !parts.members().all().isEmpty());
        for (Effect.Write request : parts.batching().send(terms)) {
            KnownLocation location = parts.locations().get(request.location());
            request.items().forEach(item -> parts.cache().expectEntries(item.workload(), location));
        }
    }

    void written(Input.Written answer) {
        Effect.Write request = answer.request();
        KnownLocation location = parts.locations().get(request.location());
        if (!answer.ended().isEmpty()) {
            request.items().forEach(item -> withholdIfEnded(item.workload(), answer.ended()));
        }
        if (!parts.batching().ended(answer).isEmpty()) {
            location.hurry();
        }
        if (location instanceof MemberAgent agent) {
            agent.wasWritten(request.agent(), answer.outcomes());
        }
        // Failures first, so that a success of the same batch does not end their back-off.
        answer.failures().forEach(failed -> failed(request, location, failed));
        answer.successes().forEach(done -> done(location, done));
        request.items().forEach(item -> agenda.decide(item.key()));
    }

    private void withholdIfEnded(WorkloadKey key, Set<Token> ended) {
        if (parts.declared().accessOf(key) instanceof Access.Granted granted && ended.contains(granted.token())) {
            Workload workload = parts.workloads().get(key);
            parts.declared().withholdAccess(key);
            workload.allocations().forEach(agenda::decide);
            agenda.report(workload);
        }
    }

    private void failed(Effect.Write request, KnownLocation location, Input.Written.Failed failed) {
        Workload workload = parts.workloads().get(failed.allocation().workload());
        ConsulFailure failure =
                request.agent() == null ? failed.failure() : failed.failure().from(request.agent());
        if (request.fence() != null) {
            parts.ownership().readSoon();
        }
        if (workload.backoff().failed(WriteTopic.of(failed.change(), location.view()), failure)) {
            holdBackItsLike(workload, location);
        }
        if (failure.kind() == ConsulFailure.Kind.OUT_OF_STEP
                && failed.change() instanceof Change.Register register
                && register.before() == null) {
            // There may be an entry that the token cannot see, as after drift.
            workload.progress().setCause(failed.allocation().name(), Cause.DRIFT);
        }
        if (failure.kind() == ConsulFailure.Kind.UNAVAILABLE) {
            parts.cache().expectLateWrite(workload.key(), location);
            parts.watches().watch(location.name());
        }
    }

    /** Other instances of the service would be denied too, and may be in the queue already. */
    private void holdBackItsLike(Workload workload, KnownLocation location) {
        if (location instanceof MemberAgent) {
            agenda.decideAt(location);
        } else {
            workload.allocations().stream()
                    .filter(one -> parts.queue().workOf(one) != null
                            || workload.progress().isPending(one.name()))
                    .forEach(agenda::decide);
        }
    }

    private void done(KnownLocation location, Input.Written.Done done) {
        AllocationKey allocation = done.allocation();
        Workload workload = parts.workloads().get(allocation.workload());
        Change change = done.change();
        agenda.decide(workload, workload.backoff().succeeded(WriteTopic.of(change, location.view())));
        if (change instanceof Change.Deregister) {
            agenda.decideFor(parts.cache().remove(location, change.entry().id()));
            parts.placement().searchAgain();
        } else {
            agenda.decideFor(parts.cache().put(location, done.stored()));
        }
        if (parts.losses().isThreatened(done.stored())) {
            parts.watches().watch(location.name());
        }
        workload.report()
                .written(
                        allocation.name(),
                        change,
                        parts.declared().of(workload.key()),
                        parts.declared().of(allocation));
    }
}
