package dev.allocsync.sync.desired;

import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import dev.allocsync.model.TagCheck;
import dev.allocsync.model.Text;
import dev.allocsync.model.Verdict;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.step.Step;
import java.time.Duration;

/** The running probe of one instance's check with {@code setsTag}, and whether the instance should have that tag. */
final class TagProbe {
    private final Step step;
    private final AllocationKey allocation;
    private final String instanceId;
    private final String service;
    private final TagCheck check;

    private State state = State.UNPROBED;
    private Verdict verdict;

    /** Whether Consul has the tag on the instance, or may have once a write has ended. */
    private boolean mayBeInConsul;

    /** Names the single probe that a rival has caused, while that is under way; else empty. */
    private String recheckId = "";

    enum State {
        /** What Consul has stands. */
        UNPROBED,
        FAILING,
        /** It passes, and waits until those that have the tag have been probed again. */
        CLAIMING,
        HOLDING
    }

    /** @param stands whether it has the tag until its first result */
    TagProbe(Step step, AllocationKey allocation, String instanceId, String service, TagCheck check, boolean stands) {
        this.step = step;
        this.allocation = allocation;
        this.instanceId = instanceId;
        this.service = service;
        this.check = check;
        mayBeInConsul = stands;
        verdict = Verdict.unknown(stands ? Health.PASSING : Health.CRITICAL, "");
        start(check.id(), check.probe(), verdict.status());
    }

    AllocationKey allocation() {
        return allocation;
    }

    String instanceId() {
        return instanceId;
    }

    String service() {
        return service;
    }

    TagCheck check() {
        return check;
    }

    State state() {
        return state;
    }

    Duration timeout() {
        return check.probe().schedule().timeout();
    }

    /** Whether it has the tag, or is about to. */
    boolean holds() {
        return state == State.HOLDING || (state == State.UNPROBED && mayBeInConsul);
    }

    /** Whether a rival must wait for it: for its answer, or until its loss has been written. */
    boolean isAwaited() {
        return !recheckId.isEmpty() || (state == State.FAILING && mayBeInConsul);
    }

    /** What its last probe found, or why that could not be started. */
    String finding() {
        return "check " + Text.quote(check.name()) + " of " + service + " on " + Text.quote(allocation.name()) + ": "
                + verdict.cause();
    }

    /** Empty unless its probe cannot be started. */
    String doubt() {
        return verdict.known() || verdict.output().isEmpty()
                ? ""
                : "the tag " + Text.quote(check.tag()) + " stays as it is, for lack of " + finding();
    }

    /** @param isBeingWritten whether a write of its allocation is under way, or has an unknown outcome */
    void seen(boolean isInConsul, boolean isBeingWritten) {
        mayBeInConsul = isInConsul || (isBeingWritten && (mayBeInConsul || state == State.HOLDING));
    }

    /** False if the verdict is of another probe. */
    boolean record(String probeId, Verdict found) {
        if (probeId.equals(check.id())) {
            judge(found);
        } else if (probeId.equals(recheckId)) {
            endRecheck();
            if (found.known() && found.status() != Health.PASSING) {
                // With a rival that passes, one failure is enough. The thresholds start again from there.
                judge(found);
                step.emit(new Effect.StopProbe(check.id()));
                start(check.id(), check.probe(), found.status());
            }
        } else {
            return false;
        }
        return true;
    }

    void gain() {
        state = State.HOLDING;
    }

    /** Probes once more, under an ID of its own, so that no earlier result can be taken for the answer. */
    void recheck() {
        recheckId = check.id() + "@" + step.now();
        start(recheckId, check.decisiveProbe(), Health.PASSING);
    }

    void endRecheck() {
        if (!recheckId.isEmpty()) {
            step.emit(new Effect.StopProbe(recheckId));
            recheckId = "";
        }
    }

    void stop() {
        endRecheck();
        step.emit(new Effect.StopProbe(check.id()));
    }

    private void judge(Verdict found) {
        verdict = found;
        if (found.known() && found.status() == Health.PASSING) {
            state = holds() ? State.HOLDING : State.CLAIMING;
        } else if (found.known()) {
            mayBeInConsul |= holds();
            state = State.FAILING;
            endRecheck();
        }
    }

    private void start(String id, Probe.Periodic probe, Health status) {
        step.emit(new Effect.StartProbe(allocation.workload(), allocation.name(), id, probe, status, false));
    }
}
