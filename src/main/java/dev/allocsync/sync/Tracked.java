package dev.allocsync.sync;

import com.google.common.collect.LinkedHashMultiset;
import com.google.common.collect.Multiset;
import dev.allocsync.consul.Access;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Registry;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import dev.allocsync.resolve.SelfService;
import dev.allocsync.threads.Uptime;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the sync loop remembers of one workload between its turns. */
final class Tracked {
    private static final Logger LOG = LoggerFactory.getLogger(Tracked.class);

    final Setbacks setbacks = new Setbacks();
    final RunningProbes probes;

    private Declaration declaration;
    private boolean namesHosts;
    private long declaredAt = Uptime.NEVER;
    private long busySince = Uptime.NEVER;
    private boolean inStep;
    private boolean unsureWrite;
    private boolean wantsRead;
    private boolean readOnRequest;
    private boolean metUnseenEntry;
    private boolean readSinceWrite;
    private long lateWriteUntil;

    Tracked(Declaration declaration, RunningProbes probes) {
        this.probes = probes;
        this.declaration = declaration;
        declare(declaration);
    }

    Declaration declaration() {
        return declaration;
    }

    WorkloadKey key() {
        return declaration.key();
    }

    void declare(Declaration next) {
        if (!next.version().equals(declaration.version())) {
            setbacks.clear();
            readSinceWrite = false;
        }
        if (!next.access().equals(declaration.access())) {
            setbacks.clear();
        }
        declaration = next;
        namesHosts = HostVetting.namesHosts(next.desired());
        declaredAt = Math.min(declaredAt, Uptime.now());
        inStep = false;
        metUnseenEntry = false;
    }

    /** Whether its token has just ended, so that another declaration is on its way. */
    boolean awaitsToken() {
        return declaration.access() instanceof Access.Granted granted
                && !granted.token().isUsable()
                && !declaration.version().deleting();
    }

    boolean isOrphan() {
        return declaration.version().uid().isEmpty() && !key().equals(SelfService.KEY);
    }

    /** When it next has something to do without being told: a retry, or the end of waiting for a late write. */
    long nextRetry() {
        boolean waits = declaration.version().deleting() && !readSinceWrite && setbacks.isEmpty();
        return awaitsRead() ? Uptime.NEVER : waits ? lateWriteUntil : setbacks.nextRetry();
    }

    /** Work that ends quickly is reported once, at its end. Work that goes on is reported as it does. */
    boolean isReportOverdue() {
        busySince = Math.min(busySince, Uptime.now());
        return Uptime.now() - busySince > TimeUnit.MILLISECONDS.toNanos(500);
    }

    void reported() {
        busySince = Uptime.NEVER;
    }

    boolean namesHosts() {
        return namesHosts;
    }

    /** Whether its declaration was met, so that any new difference is drift. */
    boolean wasInStep() {
        return inStep;
    }

    /** Whether an entry that the view lacks may be there all the same, hidden from the operator's token. */
    boolean expectsItsEntries() {
        return inStep || metUnseenEntry;
    }

    /** Whether others may have set tags since the view was read. Drift is found by a read, so it needs no other. */
    boolean mayHaveOldTags() {
        return !inStep && !readOnRequest;
    }

    /** Notes that nothing is left to write, and tells how long ago the declaration came if this is news. */
    Optional<Duration> reachedStep() {
        inStep = true;
        readOnRequest = false;
        long since = declaredAt;
        declaredAt = Uptime.NEVER;
        return since == Uptime.NEVER ? Optional.empty() : Optional.of(Duration.ofNanos(Uptime.now() - since));
    }

    void record(List<Registry.Outcome> outcomes, SyncSettings settings) {
        readSinceWrite = false;
        setbacks.record(outcomes, settings.longestWait());
        Multiset<String> done = LinkedHashMultiset.create();
        for (Registry.Outcome outcome : outcomes) {
            ConsulFailure failure = outcome.failure();
            Change change = outcome.change();
            if (failure != null) {
                boolean outOfStep = failure.kind() == ConsulFailure.Kind.OUT_OF_STEP;
                unsureWrite |= failure.isOutage() || outOfStep;
                metUnseenEntry |= outOfStep && change instanceof Change.Register register && register.before() == null;
                if (failure.kind() == ConsulFailure.Kind.UNAVAILABLE) {
                    lateWriteUntil = Uptime.in(settings.requestTimeout());
                }
            } else if (change instanceof Change.SetHealth) {
                LOG.debug(
                        "{} is {}",
                        change.entry().id(),
                        change.entry().ownHealth().word());
            } else {
                done.add((change instanceof Change.Register ? "Registered " : "Removed ")
                        + Text.oneLine(change.entry().definition().name()));
            }
        }
        done.forEachEntry((what, count) -> LOG.info("{}: {} instance{}", what, count, count == 1 ? "" : "s"));
    }

    /** The view may be wrong about it, so it must not be planned. */
    boolean awaitsRead() {
        return unsureWrite || wantsRead;
    }

    boolean hasUnsureWrite() {
        return unsureWrite;
    }

    void requestRead() {
        wantsRead = true;
    }

    /** A read confirms a deletion only once no write can land any more. Until then {@link #nextRetry} waits. */
    void requestConfirmation() {
        wantsRead |= Uptime.now() >= lateWriteUntil;
    }

    void viewWasRead(long startedAt) {
        readOnRequest |= wantsRead;
        unsureWrite = false;
        wantsRead = false;
        readSinceWrite = startedAt >= lateWriteUntil;
    }

    /** Whether the view was read after its last write had landed or could land no more. */
    boolean readSinceWrite() {
        return readSinceWrite;
    }

    long lateWriteUntil() {
        return lateWriteUntil;
    }
}
