package dev.allocsync.sync.write;

import static com.google.common.base.Verify.verify;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.primitives.Longs;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.Layout;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Plan;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.Authority;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.Input;
import dev.allocsync.sync.LocationView;
import dev.allocsync.sync.LocationViews;
import dev.allocsync.sync.decide.Presence;
import dev.allocsync.sync.decide.Urgency;
import dev.allocsync.sync.step.Step;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Turns the queue into batches, each of which is one request to one location, and fills every free lane with them. */
public final class Batching {
    /** How many services and checks go to an agent in one batch. Each service is a request, and their health waits for the end. */
    private static final int AGENT_BATCH = 32;

    /** Which urgency is asked first, turn by turn, so that none starves. The others follow in their order. */
    private static final List<Urgency> TURNS = List.of(
            Urgency.REMOVAL,
            Urgency.REMOVAL,
            Urgency.REMOVAL,
            Urgency.EDIT,
            Urgency.REMOVAL,
            Urgency.REMOVAL,
            Urgency.REMOVAL,
            Urgency.DRIFT);

    private final Step step;
    private final LocationViews locations;
    private final WorkQueue queue;
    private final OpenWrites open;
    private final Pacing pacing;
    private final LastInstances lastInstances;
    private final Arrivals arrivals;
    private final WriteLanes edits;
    private final WriteLanes health;
    private int turn;

    /**
     * What may be written now, and how.
     *
     * @param fence unless null, the leader is past its term, and each write is fenced by this
     */
    public record Terms(
            Layout layout, Authority authority, @Nullable FirstNode fence, boolean hasMembers) {}

    public Batching(Step step, LocationViews locations, WorkQueue queue, OpenWrites open) {
        this.step = step;
        this.locations = locations;
        this.queue = queue;
        this.open = open;
        pacing = new Pacing(step);
        lastInstances = new LastInstances(step);
        arrivals = new Arrivals(step);
        edits = new WriteLanes(step);
        health = new WriteLanes(step);
    }

    /** Takes each decision on an allocation, which may have it wait for others. */
    public void follow(AllocationKey allocation, Plan plan, Map<String, Presence> presences, boolean isForAgent) {
        lastInstances.set(allocation, presences);
        arrivals.follow(allocation, plan, !isForAgent);
    }

    /** Ends the waits that are over. Returns when the next one ends, or a lane comes free by itself. */
    public long advance() {
        return Longs.min(
                arrivals.endWindows(),
                lastInstances.endWaits(),
                pacing.nextResumption(),
                edits.nextRoom(),
                health.nextRoom());
    }

    /** Returns the writes that it has sent. */
    public List<Effect.Write> send(Terms terms) {
        List<Effect.Write> sent = new ArrayList<>(0);
        // Edits go first, and carry their allocation's health along. So checks that keep flipping starve no edit.
        boolean hasMore = terms.authority() == Authority.ALL;
        while (hasMore && edits.hasRoom(terms.hasMembers())) {
            hasMore = send(TURNS.get(turn), terms, sent)
                    || send(Urgency.REMOVAL, terms, sent)
                    || send(Urgency.EDIT, terms, sent)
                    || send(Urgency.DRIFT, terms, sent);
            turn = (turn + (hasMore ? 1 : 0)) % TURNS.size();
        }
        hasMore = terms.authority() != Authority.NONE;
        while (hasMore && health.hasRoom(terms.hasMembers())) {
            hasMore = send(Urgency.HEALTH, terms, sent);
        }
        return sent;
    }

    /** Returns the allocations that are now in doubt. */
    public List<AllocationKey> ended(Input.Written answer) {
        Effect.Write request = answer.request();
        Lane lane = open.laneOf(request);
        lanesOf(lane).release(request);
        List<Input.Written.Failed> failures = answer.failures();
        if (lane == Lane.EDITS) {
            pacing.ended(
                    request.location(),
                    Iterables.any(failures, failed -> failed.failure().isOutage()));
        }
        List<AllocationKey> inDoubt = failures.stream()
                .filter(failed ->
                        failed.failure().isOutage() || failed.failure().kind() == ConsulFailure.Kind.OUT_OF_STEP)
                .map(Input.Written.Failed::allocation)
                .toList();
        open.ended(request, inDoubt);
        return inDoubt;
    }

    /** For one that is gone. */
    public void forget(String location) {
        pacing.forget(location);
    }

    public void checkInvariants() {
        lastInstances.checkInvariants();
        for (Lane lane : Lane.values()) {
            int underWay = open.busyLocations().stream()
                    .mapToInt(location -> open.count(location, lane))
                    .sum();
            verify(
                    lanesOf(lane).taken() == underWay,
                    "the lanes for %s differ from the %s writes under way",
                    lane,
                    underWay);
        }
    }

    /** Returns false if nothing of that urgency can be written now. */
    private boolean send(Urgency urgency, Terms terms, List<Effect.Write> sent) {
        LocationView location = nextLocation(urgency, terms);
        if (location == null) {
            return false;
        }
        boolean mayGather = location.hasTransactions() && (urgency == Urgency.EDIT || urgency == Urgency.DRIFT);
        if (mayGather && pacing.mustGather()) {
            pacing.gather();
            return false;
        }
        Lane lane = Lane.of(urgency);
        int most = location.hasTransactions()
                ? terms.layout().batchSize()
                : Math.min(terms.layout().batchSize(), AGENT_BATCH);
        int room = most;
        if (lane == Lane.EDITS && !location.hasTransactions()) {
            room = pacing.roomAt(location.name(), most);
            pacing.startedRequests(location.name(), room);
        }
        Batch batch = new Batch(room);
        List<AllocationKey> served = new ArrayList<>();
        for (AllocationKey allocation :
                Iterables.filter(queue.waitingAt(urgency, location.name()), one -> isDue(one, terms))) {
            Work work = requireNonNull(queue.workOf(allocation));
            List<Change> changes = work.changesAt(location.name(), lane);
            if (!batch.add(Lists.transform(changes, change -> work.itemFor(allocation, change)))) {
                break;
            }
            served.add(allocation);
        }
        served.forEach(allocation -> queue.served(urgency, allocation));

        if (mayGather) {
            pacing.startedTransaction(batch.room() <= most / 2);
        }
        Effect.Write request = new Effect.Write(
                location.name(),
                location.agent(),
                batch.items(),
                terms.layout().token(),
                location.hasTransactions(),
                terms.fence());
        lanesOf(lane).take(request);
        open.started(request, lane);
        step.emit(request);
        sent.add(request);
        return true;
    }

    private @Nullable LocationView nextLocation(Urgency urgency, Terms terms) {
        for (Map.Entry<String, Set<AllocationKey>> there : queue.waiting(urgency)) {
            LocationView location = locations.viewOf(there.getKey());
            if (isFree(location, Lane.of(urgency), terms)
                    && Iterables.any(there.getValue(), one -> isDue(one, terms))) {
                return location;
            }
        }
        return null;
    }

    private boolean isFree(LocationView location, Lane lane, Terms terms) {
        if (!location.isWritable() || !lanesOf(lane).hasRoomFor(location)) {
            return false;
        }
        int underWay = open.count(location.name(), lane);
        return switch (lane) {
            // Only a write to one of our own nodes can be fenced.
            case HEALTH -> underWay == 0 && (terms.authority() == Authority.ALL || !location.isAgent());
            case EDITS ->
                underWay < (location.isAgent() ? 1 : terms.layout().lanes()) && !pacing.isPaused(location.name());
        };
    }

    /** A leader past its term registers nothing, so nothing waits for that. */
    private boolean isDue(AllocationKey allocation, Terms terms) {
        return !open.isBusy(allocation)
                && !arrivals.mustWait(allocation)
                && !(terms.authority() == Authority.ALL && lastInstances.mustWait(allocation));
    }

    private WriteLanes lanesOf(Lane lane) {
        return lane == Lane.HEALTH ? health : edits;
    }
}
