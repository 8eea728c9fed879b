package dev.allocsync.controller.reconcile;

import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.WorkloadKey;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Shares the heap among the workloads. It guards how much each takes, and who waits for more. */
final class HeapBudget {
    /** What was measured after a collection, with room for the second copy of the entries that a resync reads. */
    static final long BYTES_PER_INSTANCE = 2_500;

    static final long BYTES_PER_CHECK = 2_000;

    private static final long MIB = 1024 * 1024;
    static final long BYTES_WHEN_EMPTY = 48 * MIB;

    /** The chart gives the heap 60% of the memory limit, and the collector keeps a thirtieth of that empty. */
    private static final double HEAP_PER_LIMIT = 0.58;

    private static final long LIMIT_STEP_MIB = 64;

    private final Supplier<Map<WorkloadKey, Long>> registeredAtStart;
    private final Consumer<WorkloadKey> wake;
    private final Map<WorkloadKey, Long> taken = new HashMap<>();
    private final Map<WorkloadKey, Long> refused = new LinkedHashMap<>();
    private long capacity;
    private long total;
    private boolean reserved;

    /**
     * @param registeredAtStart what each workload has in Consul; it is asked once, before the first claim
     * @param wake must not block
     */
    HeapBudget(long heap, Supplier<Map<WorkloadKey, Long>> registeredAtStart, Consumer<WorkloadKey> wake) {
        this.capacity = Math.max(0, heap - BYTES_WHEN_EMPTY);
        this.registeredAtStart = registeredAtStart;
        this.wake = wake;
    }

    static long bytesOf(long instances, long checks) {
        return instances * BYTES_PER_INSTANCE + checks * BYTES_PER_CHECK;
    }

    /**
     * Sets the workload's share, or says why it cannot grow that far. It is then woken once that would fit.
     *
     * @param registered the bytes of what it has in Consul, which are in memory whatever it asks
     */
    synchronized Optional<Problem> claim(WorkloadKey key, long instances, long checks, long registered) {
        reserve();
        long wanted = bytesOf(instances, checks);
        if (wanted <= registered || fits(key, wanted)) {
            set(key, Math.max(wanted, registered));
            return Optional.empty();
        }
        refused.put(key, wanted);
        double limit = (BYTES_WHEN_EMPTY + total - takenBy(key) + wanted) / HEAP_PER_LIMIT / MIB;
        return Optional.of(Problem.at(
                Reason.ALLOCATION_UNRESOLVED,
                "services",
                instances + " instances with " + checks + " checks do not fit in the operator's memory; raise its"
                        + " resources.limits.memory to " + (long) Math.ceil(limit / LIMIT_STEP_MIB) * LIMIT_STEP_MIB
                        + "Mi, or register less"));
    }

    /** The workload asks for no more than it has in Consul. */
    synchronized void release(WorkloadKey key, long registered) {
        reserve();
        refused.remove(key);
        set(key, registered);
    }

    private void reserve() {
        if (!reserved) {
            taken.putAll(registeredAtStart.get());
            total = taken.values().stream().mapToLong(Long::longValue).sum();
            reserved = true;
            // An install that runs has shown that it fits, and its Deployments surge by a quarter.
            if (total > capacity) {
                capacity = total + total / 4;
            }
        }
    }

    private boolean fits(WorkloadKey key, long wanted) {
        return wanted <= takenBy(key) || total - takenBy(key) + wanted <= capacity;
    }

    private long takenBy(WorkloadKey key) {
        return taken.getOrDefault(key, 0L);
    }

    private void set(WorkloadKey key, long bytes) {
        long growth = bytes - takenBy(key);
        total += growth;
        taken.compute(key, (unused, before) -> bytes == 0 ? null : bytes);
        if (growth < 0) {
            List<WorkloadKey> next = refused.entrySet().stream()
                    .filter(waiting -> fits(waiting.getKey(), waiting.getValue()))
                    .map(Map.Entry::getKey)
                    .toList();
            next.forEach(refused::remove);
            next.forEach(wake);
        }
    }
}
