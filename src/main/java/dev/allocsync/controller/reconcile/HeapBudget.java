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
    private static final long MIB = 1024 * 1024;
    static final long BYTES_WHEN_EMPTY = 48 * MIB;

    /** The chart gives the heap 60% of the memory limit, and the collector keeps a thirtieth of that empty. */
    private static final double HEAP_PER_LIMIT = 0.58;

    private static final long LIMIT_STEP_MIB = 64;
    private static final long NOTABLE_TEXT = 2_000;

    private final Supplier<Map<WorkloadKey, Footprint>> registeredAtStart;
    private final Consumer<WorkloadKey> wake;
    private final Map<WorkloadKey, Long> taken = new HashMap<>();

    /** That of the last spec that was admitted, whose instances stay in memory while a later one is refused. */
    private final Map<WorkloadKey, Long> textEach = new HashMap<>();

    private final Map<WorkloadKey, Long> specs = new HashMap<>();
    private final Map<WorkloadKey, Long> refused = new LinkedHashMap<>();
    private long capacity;

    /** The sum of {@link #taken} and {@link #specs}. */
    private long total;

    private boolean reserved;
    private boolean wasOverAtStart;

    /**
     * @param registeredAtStart what each workload has in Consul; it is asked once, before the first claim
     * @param wake must not block
     */
    HeapBudget(long heap, Supplier<Map<WorkloadKey, Footprint>> registeredAtStart, Consumer<WorkloadKey> wake) {
        this.capacity = Math.max(0, heap - BYTES_WHEN_EMPTY);
        this.registeredAtStart = registeredAtStart;
        this.wake = wake;
    }

    /**
     * Lets the workload's share grow, or says why it cannot. It is then woken once that would fit.
     *
     * @param registered what it has in Consul, which is in memory whatever it asks
     */
    synchronized Optional<Problem> claim(WorkloadKey key, Footprint wanted, Footprint registered) {
        reserve();
        if (wanted.bytes() <= bytesOf(key, registered) || fits(key, wanted.bytes())) {
            set(key, Math.max(wanted.bytes(), takenBy(key)));
            return Optional.empty();
        }
        refused.put(key, wanted.bytes());
        double limit = (BYTES_WHEN_EMPTY + total - takenBy(key) + wanted.bytes()) / HEAP_PER_LIMIT / MIB;
        return Optional.of(Problem.at(
                Reason.ALLOCATION_UNRESOLVED,
                "services",
                wanted.instances() + " instances with " + wanted.checks() + " checks"
                        + (wanted.textEach() < NOTABLE_TEXT
                                ? ""
                                : " and " + wanted.textEach() / 1000 + " kB of text each")
                        + " do not fit in the operator's memory; raise its resources.limits.memory to "
                        + (long) Math.ceil(limit / LIMIT_STEP_MIB) * LIMIT_STEP_MIB + "Mi, or register less"));
    }

    /** Sets the share to what is in memory now. The values of variables can make that more than was claimed. */
    synchronized void settle(WorkloadKey key, Footprint resolved, Footprint registered) {
        reserve();
        if (resolved.instances() > 0) {
            textEach.put(key, resolved.textEach());
        }
        set(key, Math.max(resolved.bytes(), bytesOf(key, registered)));
    }

    /** Counts the resource itself, which cannot be refused. */
    synchronized void countSpec(WorkloadKey key, long bytes) {
        reserve();
        if (wasOverAtStart && takenBy(key) > 0 && !specs.containsKey(key)) {
            // It too has shown that it fits.
            capacity += bytes;
        }
        long growth = bytes - specs.getOrDefault(key, 0L);
        specs.put(key, bytes);
        grow(growth);
    }

    synchronized void forget(WorkloadKey key) {
        refused.remove(key);
        settle(key, Footprint.NONE, Footprint.NONE);
        countSpec(key, 0);
        specs.remove(key);
        textEach.remove(key);
    }

    private long bytesOf(WorkloadKey key, Footprint registered) {
        return registered.withTextEach(textEach.getOrDefault(key, 0L)).bytes();
    }

    private void reserve() {
        if (!reserved) {
            registeredAtStart.get().forEach((key, registered) -> {
                taken.put(key, registered.bytes());
                textEach.put(key, registered.textEach());
                total += registered.bytes();
            });
            reserved = true;
            // An install that runs has shown that it fits, and its Deployments surge by a quarter.
            wasOverAtStart = total > capacity;
            if (wasOverAtStart) {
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
        taken.compute(key, (unused, before) -> bytes == 0 ? null : bytes);
        grow(growth);
    }

    private void grow(long growth) {
        total += growth;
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
