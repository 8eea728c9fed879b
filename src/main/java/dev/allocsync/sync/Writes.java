package dev.allocsync.sync;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Multiset;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import dev.allocsync.consul.Access;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.Member;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Plan;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/**
 * Turns the queue into batches, and takes their outcomes in. Health has a lane of its own at each location, so it waits
 * for no other kind of write. The other kinds share the remaining lanes.
 */
final class Writes {

    private static final int EDIT_LANES = 4;
    private static final int HEALTH_LANES = 4;

    /** How many services and checks go to an agent in one batch. Each service is a request, and their health waits for the end. */
    private static final int AGENT_BATCH = 32;

    private static final Duration FIRST_PROBES = Duration.ofSeconds(1);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(1);

    /** The health of an allocation in a batch waits for its end, so a batch of many requests should be this quick. */
    private static final Duration QUICK = Duration.ofMillis(100);

    /**
     * A transaction costs much the same however little it holds. So after a burst of edits that came one by one, such a
     * batch follows the last only after this gap, in which more gather.
     */
    private static final long SMALL_BATCH_GAP = Duration.ofMillis(40).toNanos();

    private static final int SMALL_BATCH_BURST = 10;

    /** Which kind is asked first, turn by turn, so that none starves. The others follow in their order. */
    private static final List<WorkQueue.Kind> TURNS = List.of(
            WorkQueue.Kind.REMOVAL,
            WorkQueue.Kind.REMOVAL,
            WorkQueue.Kind.REMOVAL,
            WorkQueue.Kind.EDIT,
            WorkQueue.Kind.REMOVAL,
            WorkQueue.Kind.REMOVAL,
            WorkQueue.Kind.REMOVAL,
            WorkQueue.Kind.DRIFT);

    private final Step step;
    private final Locations locations;
    private final Members members;
    private final Lanes agentEdits;
    private final Lanes agentHealth;
    private final WorkQueue queue;
    private final Planning planning;
    private final Ownership ownership;

    /** The marks of the tokens that the writes under way may put on an entry. */
    private final Multiset<String> writers = HashMultiset.create();

    private final NavigableSet<Long> pauses = new TreeSet<>();
    private int editWrites;
    private int healthWrites;
    private int turn;

    /** When the small batches so far will have been paid off. */
    private long smallBatchesPaidAt;

    Writes(Step step, Locations locations, Members members, WorkQueue queue, Planning planning, Ownership ownership) {
        this.ownership = ownership;
        this.step = step;
        this.locations = locations;
        this.queue = queue;
        this.members = members;
        agentEdits = new Lanes(step);
        agentHealth = new Lanes(step);
        this.planning = planning;
    }

    boolean isIdle() {
        return editWrites + healthWrites == 0 && agentEdits.isEmpty() && agentHealth.isEmpty();
    }

    boolean mayWriteWith(String mark) {
        return writers.contains(mark) || locations.all().stream().anyMatch(location -> !location.inDoubt.isEmpty());
    }

    /** When a pause of edits next ends, or a lane comes free by itself. */
    long nextResume() {
        pauses.headSet(step.now(), true).clear();
        return Longs.min(pauses.isEmpty() ? Step.NEVER : pauses.first(), agentEdits.nextRoom(), agentHealth.nextRoom());
    }

    /** Fills each free lane with whatever waits. */
    void advance() {
        Layout layout = locations.layout();
        Ownership.Authority authority = ownership.authority();
        if (layout == null || locations.isDown() || authority == Ownership.Authority.NONE) {
            return;
        }
        // Edits go first, and carry their allocation's health along. So checks that keep flipping starve no edit.
        boolean sent = authority == Ownership.Authority.ALL;
        boolean hasMembers = !members.all().isEmpty();
        while (sent && (editWrites < EDIT_LANES || (hasMembers && agentEdits.hasRoom()))) {
            Predicate<LocationState> isFree = location -> isFreeForEdits(location, layout);
            sent = send(TURNS.get(turn), isFree, layout)
                    || send(WorkQueue.Kind.REMOVAL, isFree, layout)
                    || send(WorkQueue.Kind.EDIT, isFree, layout)
                    || send(WorkQueue.Kind.DRIFT, isFree, layout);
            turn = (turn + (sent ? 1 : 0)) % TURNS.size();
        }
        sent = true;
        while (sent && (healthWrites < HEALTH_LANES || (hasMembers && agentHealth.hasRoom()))) {
            // Only a write to one of our own nodes can be fenced.
            sent = send(
                    WorkQueue.Kind.HEALTH,
                    location ->
                            isFreeForHealth(location) && (authority == Ownership.Authority.ALL || !location.isAgent),
                    layout);
        }
    }

    private boolean isFreeForEdits(LocationState location, Layout layout) {
        return location.isWritable()
                && location.editWrites < (location.isAgent ? 1 : layout.lanes())
                && step.now() >= location.editsPausedUntil
                && (location.route() == null ? editWrites < EDIT_LANES : agentEdits.hasRoom());
    }

    private boolean isFreeForHealth(LocationState location) {
        return location.isWritable()
                && location.healthWrites == 0
                && (location.route() == null ? healthWrites < HEALTH_LANES : agentHealth.hasRoom());
    }

    /**
     * @param outcomes none for a change that was not tried
     * @param ended the workloads' tokens that turned out to be of no more use
     */
    void written(Effect.Write request, List<Location.Outcome> outcomes, Set<Token> ended) {
        LocationState location = locations.get(request.location());
        Map<String, AllocationState> owners = new LinkedHashMap<>();
        for (Effect.Write.Item item : request.items()) {
            Entry entry = item.change().entry();
            AllocationState allocation = planning.workload(item.workload()).allocation(item.allocation());
            location.beingWritten.remove(entry.id());
            owners.put(entry.id(), allocation);
            writers.remove(entry.writer());
            if (allocation.workload.access() instanceof Access.Granted granted && ended.contains(granted.token())) {
                planning.withholdAccess(allocation.workload);
            }
        }
        boolean isEdit = owners.values().iterator().next().activity.isEdit();
        release(location, !isEdit);
        if (isEdit) {
            pace(location, outcomes);
        }
        if (location.member != null) {
            followMember(location, request.agent(), outcomes);
        }
        for (AllocationState allocation : owners.values()) {
            allocation.setActivity(
                    allocation.activity.isEdit()
                            ? AllocationState.Activity.EDIT_IN_DOUBT
                            : AllocationState.Activity.HEALTH_IN_DOUBT);
        }
        // Failures first, so that a success of the same batch does not end their back-off.
        for (Location.Outcome outcome : outcomes) {
            if (outcome.failure() != null) {
                if (request.fence() != null) {
                    ownership.readSoon();
                }
                failed(
                        location,
                        requireNonNull(owners.get(outcome.change().entry().id())),
                        outcome.change(),
                        request.agent() == null
                                ? outcome.failure()
                                : outcome.failure().from(request.agent()));
            }
        }
        for (Location.Outcome outcome : outcomes) {
            if (outcome.failure() == null) {
                done(
                        location,
                        requireNonNull(owners.get(outcome.change().entry().id())),
                        outcome);
            }
        }
        for (AllocationState allocation : owners.values()) {
            if (!location.inDoubt.contains(allocation)) {
                allocation.setActivity(AllocationState.Activity.IDLE);
            }
            planning.replan(allocation);
        }
    }

    private boolean send(WorkQueue.Kind kind, Predicate<LocationState> isFree, Layout layout) {
        boolean canWait = kind == WorkQueue.Kind.EDIT || kind == WorkQueue.Kind.DRIFT;
        long gatherUntil = canWait ? smallBatchesPaidAt - SMALL_BATCH_BURST * SMALL_BATCH_GAP : 0;
        LocationState location = queue.nextLocation(kind, isFree);
        if (location != null && location.hasTransactions() && step.now() < gatherUntil) {
            pauses.add(gatherUntil);
            return false;
        }
        if (location == null) {
            return false;
        }
        boolean isHealth = kind == WorkQueue.Kind.HEALTH;
        int most = location.hasTransactions() ? layout.batchSize() : Math.min(layout.batchSize(), AGENT_BATCH);
        Batch batch =
                new Batch(isHealth, location, isHealth || location.hasTransactions() ? most : roomAt(location, most));
        queue.offer(kind, location, batch::add);
        if (batch.items.isEmpty()) {
            return true;
        }
        take(location, isHealth);
        if (canWait && location.hasTransactions()) {
            // A batch that is well filled shows that more is waiting.
            smallBatchesPaidAt = batch.room > most / 2
                    ? Math.max(smallBatchesPaidAt, step.now()) + SMALL_BATCH_GAP
                    : Math.min(smallBatchesPaidAt, step.now());
        }
        step.emit(new Effect.Write(
                location.name,
                location.route(),
                batch.items,
                layout.token(),
                location.hasTransactions(),
                ownership.isInTerm() ? null : ownership.firstNode()));
        return true;
    }

    /** Batches of single requests start small, and grow while one follows the other quickly. */
    private int roomAt(LocationState location, int most) {
        location.editRoom = location.lastEditAt == step.now() ? Ints.constrainToRange(location.editRoom, 1, most) : 1;
        location.lastEditAt = step.now();
        return location.editRoom;
    }

    private void pace(LocationState location, List<Location.Outcome> outcomes) {
        location.editRoom =
                step.now() - location.lastEditAt < QUICK.toNanos() ? location.editRoom * 2 : location.editRoom / 2;
        location.lastEditAt = step.now();
        if (outcomes.stream()
                .anyMatch(outcome ->
                        outcome.failure() != null && outcome.failure().isOutage())) {
            location.editsPausedUntil = step.retryAfter(++location.failedEdits, LONGEST_PAUSE);
            pauses.add(location.editsPausedUntil);
        } else {
            location.failedEdits = 0;
        }
    }

    private void followMember(LocationState location, @Nullable Member agent, List<Location.Outcome> outcomes) {
        if (!Objects.equals(agent, location.route())) {
            // The cache is about to hold what was written the other way.
            location.hurry();
            return;
        }
        if (agent != null && members.wasWritten(location, outcomes)) {
            planning.cache.replanAt(location);
        }
        if (agent != null
                && Iterables.any(
                        outcomes,
                        outcome -> outcome.change() instanceof Change.Register
                                && outcome.stored().ownHealth() != Health.PASSING)) {
            // It may pass before the watch has seen it fail.
            location.healthReadAt = Math.min(location.healthReadAt, step.in(FIRST_PROBES));
        }
    }

    private void take(LocationState location, boolean isHealth) {
        location.healthWrites += isHealth ? 1 : 0;
        location.editWrites += isHealth ? 0 : 1;
        if (location.route() != null) {
            (isHealth ? agentHealth : agentEdits).take(location);
        } else if (isHealth) {
            healthWrites++;
        } else {
            editWrites++;
        }
        if (location.member != null) {
            location.member.mayHoldEntries = true;
        }
    }

    private void release(LocationState location, boolean isHealth) {
        if (isHealth) {
            location.healthWrites--;
            healthWrites -= agentHealth.release(location) ? 0 : 1;
        } else {
            location.editWrites--;
            editWrites -= agentEdits.release(location) ? 0 : 1;
        }
    }

    private void done(LocationState location, AllocationState allocation, Location.Outcome outcome) {
        WorkloadState workload = allocation.workload;
        Change change = outcome.change();
        workload.backoff.succeeded(change, location).forEach(planning::replan);
        if (change instanceof Change.Deregister) {
            planning.cache.remove(location, change.entry().id());
            locations.shrunk();
        } else {
            planning.cache.put(location, outcome.stored());
        }
        if (change instanceof Change.SetHealth) {
            step.log(
                    Level.DEBUG,
                    workload.key,
                    change.entry().id() + " is " + change.entry().ownHealth().word());
            return;
        }
        workload.edits.written(allocation, change);
        if (allocation.cause == AllocationState.Cause.MOVE) {
            return;
        }
        if (workload.isOrphan()) {
            step.emit(new Effect.Measure(Effect.Metric.ORPHANS_REMOVED, 1));
        } else if (allocation.cause == AllocationState.Cause.DRIFT) {
            step.emit(new Effect.Measure(Effect.Metric.DRIFT_REPAIRS, 1));
        }
    }

    private void failed(LocationState location, AllocationState allocation, Change change, ConsulFailure failure) {
        WorkloadState workload = allocation.workload;
        workload.backoff.failed(workload.key, change, location, failure, step);
        boolean isOutOfStep = failure.kind() == ConsulFailure.Kind.OUT_OF_STEP;
        if (isOutOfStep && change instanceof Change.Register register && register.before() == null) {
            // There may be an entry that the token cannot see, as after drift.
            allocation.setCause(AllocationState.Cause.DRIFT);
        }
        if (isOutOfStep || failure.isOutage()) {
            location.inDoubt.add(allocation);
            location.hurry();
        }
        if (failure.kind() == ConsulFailure.Kind.UNAVAILABLE) {
            long until = step.in(step.settings.requestTimeout());
            workload.lateWriteUntil = until;
            location.lateWriteUntil = until;
            location.secondLookAt = until;
        }
    }

    /** The changes of some allocations, for one request to one location. */
    private final class Batch {
        final List<Effect.Write.Item> items = new ArrayList<>();
        final boolean isHealth;
        private final LocationState location;
        int room;

        Batch(boolean isHealth, LocationState location, int room) {
            this.isHealth = isHealth;
            this.location = location;
            this.room = room;
        }

        /** An allocation that fits no batch gives as much as fits, and the rest later. False if it must wait. */
        boolean add(AllocationState allocation) {
            List<Change> changes = changesOf(allocation.plan);
            if (changes.stream().anyMatch(change -> allocation.workload.backoff.blocks(allocation, change, location))) {
                // Its like has been denied since it was planned.
                planning.replan(allocation);
                return true;
            }
            if (!items.isEmpty() && changes.stream().mapToInt(Change::size).sum() > room) {
                return false;
            }
            for (Change change : changes) {
                room -= change.size();
                if (room < 0 && !items.isEmpty()) {
                    break;
                }
                add(allocation, change);
            }
            allocation.setActivity(
                    isHealth ? AllocationState.Activity.WRITING_HEALTH : AllocationState.Activity.WRITING_EDIT);
            allocation.workload.everAt.add(location.name);
            return true;
        }

        private void add(AllocationState allocation, Change change) {
            Entry entry = change.entry();
            boolean mayBeHidden = allocation.cause == AllocationState.Cause.DRIFT
                    && change instanceof Change.Register register
                    && register.before() == null;
            items.add(new Effect.Write.Item(
                    allocation.workload.key, allocation.name, change, allocation.workload.access(), mayBeHidden));
            writers.add(entry.writer());
            location.beingWritten.add(entry.id());
            if (location.openRead != null) {
                location.openRead.overtaken().add(entry.id());
            }
        }

        /** One for each instance here. An edit has the latest health in it, and the other entries' health goes along. */
        private List<Change> changesOf(Plan plan) {
            List<? extends Change> edits = isHealth
                    ? List.<Change>of()
                    : plan.registrations().isEmpty() ? plan.removals() : plan.registrations();
            Map<String, Change> byId = new LinkedHashMap<>();
            for (Change change : Iterables.<Change>concat(edits, plan.health())) {
                if (change.entry().location().equals(location.name)) {
                    byId.putIfAbsent(change.entry().id(), change);
                }
            }
            return List.copyOf(byId.values());
        }
    }
}
