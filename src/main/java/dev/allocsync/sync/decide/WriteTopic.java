package dev.allocsync.sync.decide;

import dev.allocsync.model.Entry;
import dev.allocsync.model.Instance;
import dev.allocsync.plan.Change;
import dev.allocsync.sync.LocationView;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Writes of one workload that share their fate: when one fails, all wait.
 *
 * @param what the field of a registration, else the kind of change
 * @param instance an ID, or empty for all
 * @param member the name of the one that it goes to, since each may refuse for reasons of its own; else empty
 */
public record WriteTopic(String what, String service, String instance, String member) {
    public static WriteTopic of(Change change, LocationView location) {
        Entry entry = change.entry();
        return change instanceof Change.Register register
                ? of(register.instance(), location)
                : new WriteTopic(
                        change instanceof Change.SetHealth health ? kindOf(health) : "removal",
                        entry.definition().name(),
                        entry.id(),
                        memberAt(location));
    }

    /** @param location null for a catalog node that has yet to be chosen */
    static WriteTopic of(Instance instance, @Nullable LocationView location) {
        return new WriteTopic(instance.field(), instance.definition().name(), instance.id(), memberAt(location));
    }

    public WriteTopic forAllInstances() {
        return new WriteTopic(what, service, "", member);
    }

    /** Those whose failure holds this write back. */
    public List<WriteTopic> withItsLike() {
        return List.of(this, forAllInstances());
    }

    /** Tags that cannot be written must not hold a later change of health back. */
    private static String kindOf(Change.SetHealth change) {
        return change.changesTags() && change.changed().isEmpty() ? "tags" : "health";
    }

    private static String memberAt(@Nullable LocationView location) {
        return location != null && location.isMember() ? location.name() : "";
    }
}
