package dev.allocsync.sync.write;

import com.google.common.collect.Iterables;
import dev.allocsync.consul.Access;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Plan;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.Cause;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.decide.Urgency;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What one allocation has to write.
 *
 * @param plan with a location for each entry
 * @param editUrgency of its registrations, or else its removals; null if none of them may be written now
 */
public record Work(Plan plan, @Nullable Urgency editUrgency, Access access, Cause cause) {
    List<? extends Change> edits() {
        return plan.registrations().isEmpty() ? plan.removals() : plan.registrations();
    }

    /** One for each instance there. An edit has the latest health in it, and the other entries' health goes along. */
    List<Change> changesAt(String location, Lane lane) {
        Map<String, Change> byId = new LinkedHashMap<>();
        for (Change change : Iterables.<Change>concat(lane == Lane.HEALTH ? List.of() : edits(), plan.health())) {
            if (change.entry().location().equals(location)) {
                byId.putIfAbsent(change.entry().id(), change);
            }
        }
        return List.copyOf(byId.values());
    }

    Effect.Write.Item itemFor(AllocationKey allocation, Change change) {
        boolean mayBeHidden =
                cause == Cause.DRIFT && change instanceof Change.Register register && register.before() == null;
        return new Effect.Write.Item(allocation.workload(), allocation.name(), change, access, mayBeHidden);
    }
}
