package dev.allocsync.sync.write;

import com.google.common.collect.Iterables;
import dev.allocsync.model.Health;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Plan;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.step.Step;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Gathers the allocations that a workload registers or puts into service in a burst, since every write wakes every consumer
 * of the service. The first goes at once, and those that follow go together when its window ends.
 */
final class Arrivals {
    private static final Duration WINDOW = Duration.ofMillis(100);

    /** So many changes fill a transaction, and waiting for more saves nothing. */
    private static final int ENOUGH = 32;

    private final Step step;

    /** The oldest first. */
    private final Map<WorkloadKey, Window> windows = new LinkedHashMap<>();

    /** Those that have been let go, and have yet to be written. */
    private final Set<AllocationKey> released = new HashSet<>();

    /** @param waiting each with the number of its changes */
    private record Window(long openedAt, AllocationKey first, Map<AllocationKey, Integer> waiting) {}

    Arrivals(Step step) {
        this.step = step;
    }

    /** Call it with each plan of the allocation. */
    void follow(AllocationKey allocation, Plan plan, boolean hasTransactions) {
        Window window = windows.get(allocation.workload());
        if (!hasTransactions || !isArrival(plan)) {
            released.remove(allocation);
            if (window != null) {
                window.waiting().remove(allocation);
            }
        } else if (released.contains(allocation)) {
            return;
        } else if (window == null) {
            open(List.of(allocation));
        } else if (window.openedAt() == step.now() || window.first().equals(allocation)) {
            released.add(allocation);
        } else {
            window.waiting()
                    .put(allocation, plan.health().size() + plan.registrations().size());
            if (window.waiting().values().stream().mapToInt(Integer::intValue).sum() >= ENOUGH) {
                open(List.copyOf(window.waiting().keySet()));
            }
        }
    }

    /** Lets those go whose window has ended, and returns when the next one does. */
    long endWindows() {
        while (!windows.isEmpty()) {
            Window oldest = windows.values().iterator().next();
            long end = oldest.openedAt() + WINDOW.toNanos();
            if (end > step.now()) {
                return end;
            }
            windows.remove(oldest.first().workload());
            if (!oldest.waiting().isEmpty()) {
                open(List.copyOf(oldest.waiting().keySet()));
            }
        }
        return Step.NEVER;
    }

    boolean mustWait(AllocationKey allocation) {
        Window window = windows.get(allocation.workload());
        return window != null && window.waiting().containsKey(allocation);
    }

    private void open(List<AllocationKey> going) {
        AllocationKey first = going.get(0);
        released.addAll(going);
        windows.remove(first.workload());
        windows.put(first.workload(), new Window(step.now(), first, new LinkedHashMap<>(0)));
    }

    /** Whether it only adds instances and improves health, so that no consumer is sent to a wrong address while it waits. */
    private static boolean isArrival(Plan plan) {
        return !plan.isEmpty()
                && plan.removals().isEmpty()
                && Iterables.all(plan.registrations(), change -> change.before() == null)
                && Iterables.all(
                        plan.health(),
                        change -> change.before().ownHealth() == Health.CRITICAL
                                && change.before()
                                        .definition()
                                        .equals(change.entry().definition()));
    }
}
