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
import dev.allocsync.sync.LocationView;
import dev.allocsync.sync.decide.WriteTopic;
import dev.allocsync.sync.install.Ownership;
import dev.allocsync.sync.observed.KnownLocation;
import dev.allocsync.sync.observed.MemberAgent;
import dev.allocsync.sync.write.Batching;
import dev.allocsync.sync.write.WriteBackoff;
import java.util.List;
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
        if (layout == null || parts.locations().isDown()) {
            return;
        }
        Ownership ownership = parts.ownership();
        Batching.Terms terms = new Batching.Terms(
                layout,
                ownership.authority(),
                ownership.fence(),
                !parts.members().all().isEmpty(),
                this::blocks);
        for (Effect.Write request : parts.batching().send(terms)) {
            KnownLocation location = parts.locations().get(request.location());
            request.items().forEach(item -> parts.cache().expectEntries(item.workload(), location));
        }
    }

    private boolean blocks(AllocationKey allocation, List<Change> changes, LocationView location) {
        WriteBackoff backoff = parts.workloads().get(allocation.workload()).backoff();
        for (Change change : changes) {
            List<WriteTopic> failed = WriteTopic.of(change, location).withItsLike().stream()
                    .filter(backoff.failedWrites()::containsKey)
                    .toList();
            backoff.addWaiting(allocation.name(), failed);
            if (failed.stream().anyMatch(topic -> !backoff.failedWrites().get(topic))) {
                agenda.decide(allocation);
                return true;
            }
        }
        return false;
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
        if (location instanceof MemberAgent agent && agent.wasWritten(request.agent(), answer.outcomes())) {
            agenda.decideAt(location);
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
        workload.backoff().failed(WriteTopic.of(failed.change(), location.view()), failure);
        if (failure.kind() == ConsulFailure.Kind.OUT_OF_STEP
                && failed.change() instanceof Change.Register register
                && register.before() == null) {
            // There may be an entry that the token cannot see, as after drift.
            workload.progress().setCause(failed.allocation().name(), Cause.DRIFT);
        }
        if (failure.kind() == ConsulFailure.Kind.UNAVAILABLE) {
            parts.cache().expectLateWrite(workload.key(), location);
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
        workload.report()
                .written(
                        allocation.name(),
                        change,
                        parts.declared().of(workload.key()),
                        parts.declared().of(allocation));
    }
}
