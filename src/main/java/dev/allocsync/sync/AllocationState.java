package dev.allocsync.sync;

import com.google.common.collect.Maps;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Reading;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Verdict;
import dev.allocsync.plan.Plan;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the machine knows of one allocation: what it asks, what Consul has under its marks, and the work between. */
final class AllocationState {
    final WorkloadState workload;
    final String name;

    /** The owned entries that carry its marks. */
    final List<Entry> marked = new ArrayList<>(1);

    /** Null if the allocation is gone, or its workload is not declared. */
    @Nullable
    Resolved desired;

    /** By the ID of each check that the operator is probing. */
    Map<String, RunningProbe> probes = Map.of();

    Plan plan = Plan.NOTHING;
    Assessment assessment = Assessment.NOTHING;
    List<Reading> readings = List.of();
    Cause cause = Cause.DRIFT;
    Activity activity = Activity.IDLE;

    /** When a read last found an entry of it that the cache lacked. The cache may then be wrong about its others too. */
    long unknownEntryFoundAt;

    /** The member that it belongs on, if there is one. */
    @Nullable
    LocationState agent;

    /** That member while its instances can be there. Without one they belong on a catalog node. */
    @Nullable
    LocationState home;

    /** Where its new instances go, and how many places it has taken there. */
    @Nullable
    LocationState target;

    int reserved;

    /** The new allocation that an edit put in its place, and that is registered before this one is removed. */
    @Nullable
    AllocationState successor;

    List<AllocationState> predecessors = List.of();

    record RunningProbe(Probe.Periodic probe, Verdict verdict) {}

    /** Why it differs from Consul, if it does. */
    enum Cause {
        EDIT,
        MOVE,
        DRIFT
    }

    /** It has one write under way at most, so its writes cannot overtake each other. */
    enum Activity {
        IDLE,
        WRITING_HEALTH,
        WRITING_EDIT,
        /** The outcome of a write is not known, so nothing more is written until its location has been read. */
        HEALTH_IN_DOUBT,
        EDIT_IN_DOUBT;

        boolean isEdit() {
            return this == WRITING_EDIT || this == EDIT_IN_DOUBT;
        }
    }

    AllocationState(WorkloadState workload, String name) {
        this.workload = workload;
        this.name = name;
    }

    Map<String, Verdict> verdicts() {
        return Maps.transformValues(probes, RunningProbe::verdict);
    }

    boolean isIdle() {
        return activity == Activity.IDLE;
    }

    boolean isObsolete() {
        return desired == null && marked.isEmpty() && isIdle();
    }

    void setActivity(Activity next) {
        workload.busy += (next == Activity.IDLE ? 0 : 1) - (isIdle() ? 0 : 1);
        activity = next;
    }

    void setCause(Cause next) {
        workload.edited += (next == Cause.EDIT ? 1 : 0) - (cause == Cause.EDIT ? 1 : 0);
        cause = next;
    }
}
