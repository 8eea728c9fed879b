package dev.allocsync.sync.observed;

import static com.google.common.base.Verify.verify;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Sets;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Member;
import dev.allocsync.sync.Authority;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.step.Lanes;
import dev.allocsync.sync.step.Step;
import dev.allocsync.threads.Backoff;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/** Sends each location's reads when they are due, a few at a time. A location whose read fails has an outage of its own. */
public final class Reads {
    private static final int CATALOG_READS = 3;

    private final Step step;
    private final Locations locations;
    private final Placement placement;
    private final Resync resync;
    private final Lanes ofAgents;

    /** The locations that are being read through the catalog, or through the install's one agent. */
    private final Set<String> ofCatalog = new HashSet<>();

    /** @param nextAt when the next is due */
    public record Started(List<OpenRead> reads, long nextAt) {}

    public Reads(Step step, Locations locations, Placement placement, Resync resync) {
        this.step = step;
        this.locations = locations;
        this.placement = placement;
        this.resync = resync;
        ofAgents = new Lanes(step);
    }

    /** Sends the requests that are due. */
    public Started start(Authority authority) {
        if (!resync.isOwner()) {
            return new Started(List.of(), Step.NEVER);
        }
        List<OpenRead> started = new ArrayList<>(0);
        long next = resync.surveyIfDue();
        for (KnownLocation location : List.copyOf(locations.all())) {
            if (!location.reads().isOpen()) {
                next = Math.min(
                        next,
                        location instanceof MemberAgent agent
                                ? start(agent, started)
                                : start(location, authority, started));
            }
        }
        return new Started(started, Math.min(next, ofAgents.nextRoom()));
    }

    /** Call it first when an answer comes, and then one of the methods below. */
    public OpenRead end(KnownLocation location) {
        ofCatalog.remove(location.name());
        ofAgents.release(location.name());
        return location.reads().close();
    }

    /** Returns false if the answer must be discarded, since another process may have written meanwhile. */
    public boolean accept(KnownLocation location, OpenRead read) {
        if (read.isWhole()) {
            if (resync.mayBeAnothersWork(read)) {
                location.reads().readAt(0);
                return false;
            }
            if (location.phase() == KnownLocation.Phase.NEW) {
                placement.created();
            }
            if (locations.wasRead(location)) {
                resync.surveyNow();
            }
        }
        location.reads().succeeded(read, step.now());
        return true;
    }

    public void failed(KnownLocation location, OpenRead read, ConsulFailure failure) {
        if (location instanceof MemberAgent agent && read.agent() != null) {
            agent.callFailed(read.agent(), failure);
            resync.finish(location);
        } else if (location.phase() == KnownLocation.Phase.NEW && failure.kind() == ConsulFailure.Kind.DENIED) {
            placement.refused(failure);
            resync.drop(location);
        } else {
            retryLater(location, failure);
            resync.missed(location);
        }
    }

    public void checkInvariants() {
        Set<String> open = locations.all().stream()
                .filter(location -> location.reads().isOpen())
                .map(KnownLocation::name)
                .collect(toSet());
        verify(
                open.equals(Sets.union(ofCatalog, ofAgents.taken())),
                "the lanes differ from the reads under way: %s",
                open);
    }

    private void retryLater(KnownLocation location, ConsulFailure failure) {
        boolean isFirst = !locations.hasOutage();
        boolean hasOthers = locations.all().size() > 1;
        locations.readFailed(location, failure);
        placement.searchAgain();
        location.reads().readAt(step.retryAfter(location.failures(), Resync.LONGEST_WAIT));
        if (Backoff.isWorthLogging(location.failures())
                && (isFirst || location.failures() > 1 || !failure.isOutage())) {
            String where = hasOthers ? " on the node " + location.name() : "";
            step.log(
                    Level.WARN,
                    null,
                    "Cannot read Consul, so nothing is changed" + where + ": " + failure.getMessage());
        }
        if (isFirst && hasOthers && failure.isOutage()) {
            // The others may have the same outage, and need not each wait for a timeout to learn that.
            resync.surveyNow();
        }
    }

    /** For one of the install's own. Like the next two, it returns when the location next has something due. */
    private long start(KnownLocation location, Authority authority, List<OpenRead> started) {
        if (ofCatalog.size() >= CATALOG_READS) {
            return Step.NEVER;
        }
        KnownLocation.Phase phase = location.phase();
        if (phase == KnownLocation.Phase.NEW && placement.sizeOf(location) == 0 && !location.isFailing()) {
            // Nothing needs it any more, so it is not created.
            resync.drop(location);
            return Step.NEVER;
        }
        if ((phase == KnownLocation.Phase.NEW || phase == KnownLocation.Phase.CLOSING) && authority != Authority.ALL) {
            resync.finish(location);
            return Step.NEVER;
        }
        return phase == KnownLocation.Phase.CLOSING
                ? resync.removeIfDue(location)
                : startIfDue(location, location.reads().dueAt(), null, started);
    }

    /** The catalog is read first, so that an agent which hangs keeps nobody from knowing what it has. */
    private long start(MemberAgent agent, List<OpenRead> started) {
        boolean isRetry = agent.hasFailedLastCall();
        boolean mayCall =
                agent.isOpen() && agent.isAlive() && agent.isInUse() && (!isRetry || ofAgents.hasRoomForRetry());
        boolean isDirect = mayCall
                && (!isRetry
                        || (agent.source() == MemberAgent.Source.CATALOG
                                && step.now() >= agent.retryAt()
                                && step.now() < agent.reads().dueAt()));
        if (isDirect ? !ofAgents.hasRoom() : ofCatalog.size() >= CATALOG_READS) {
            return Step.NEVER;
        }
        MemberAgent.Source needed = isDirect ? MemberAgent.Source.AGENT : MemberAgent.Source.CATALOG;
        long dueAt =
                agent.source() == needed || agent.isFailing() ? agent.reads().dueAt() : 0;
        long next = startIfDue(agent, dueAt, isDirect ? agent.member() : null, started);
        return !agent.reads().isOpen() && mayCall && isRetry ? Math.min(next, agent.retryAt()) : next;
    }

    private long startIfDue(KnownLocation location, long dueAt, @Nullable Member agent, List<OpenRead> started) {
        long healthAt = location.reads().healthDueAt();
        if (healthAt != Step.NEVER
                && !(location.view().isHealthKnown()
                        && Objects.equals(agent, location.view().agent()))) {
            healthAt = Step.NEVER;
        }
        if (step.now() < Math.min(dueAt, healthAt)) {
            return Math.min(dueAt, healthAt);
        }
        OpenRead read = new OpenRead(location.name(), step.now(), agent, step.now() >= dueAt);
        if (agent == null) {
            ofCatalog.add(location.name());
        } else {
            ofAgents.take(location.name());
        }
        location.reads().open(read);
        started.add(read);
        step.emit(
                read.isWhole()
                        ? new Effect.Read(location.name(), agent)
                        : new Effect.ReadHealth(location.name(), agent, List.copyOf(location.entries())));
        return Step.NEVER;
    }
}
