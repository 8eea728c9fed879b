package dev.allocsync.sync;

import dev.allocsync.model.WorkloadKey;

/** Names an allocation. The parts of the machine refer to one by this alone. */
public record AllocationKey(WorkloadKey workload, String name) {
    @Override
    public String toString() {
        return workload + "/" + name;
    }
}
