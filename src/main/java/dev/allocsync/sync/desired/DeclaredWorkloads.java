package dev.allocsync.sync.desired;

import static com.google.common.base.Verify.verify;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import dev.allocsync.consul.Access;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.Declaration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What each workload has last declared, and what each of its allocations asks for. */
public final class DeclaredWorkloads {
    private static final Access LOGGING_IN =
            new Access.Withheld(new Problem(Reason.PROGRESSING, "identity: logging in"));

    /** Without their allocations. */
    private final Map<WorkloadKey, Declaration> workloads = new HashMap<>();

    private final Map<AllocationKey, Resolved> allocations = new HashMap<>();

    /** Has the ID of each instance in {@link #allocations}, and no other. */
    private final Map<String, AllocationKey> byInstance = new HashMap<>();

    /** Null if it is not declared. */
    public @Nullable Declaration of(WorkloadKey workload) {
        return workloads.get(workload);
    }

    /** Null if it is gone, or its workload is not declared. */
    public @Nullable Resolved of(AllocationKey allocation) {
        return allocations.get(allocation);
    }

    public @Nullable AllocationKey wanting(String instanceId) {
        return byInstance.get(instanceId);
    }

    public Access accessOf(WorkloadKey workload) {
        Declaration declaration = of(workload);
        return declaration == null ? Access.OPERATOR : declaration.access();
    }

    public boolean isDeleting(WorkloadKey workload) {
        Declaration declaration = of(workload);
        return declaration != null && declaration.version().deleting();
    }

    /** Takes what it says of the workload as a whole. Its allocations go to {@link #want}. */
    public void declare(Declaration declaration) {
        workloads.put(declaration.key(), declaration.withoutAllocations());
    }

    public void forget(WorkloadKey workload) {
        workloads.remove(workload);
    }

    /** Nothing is registered for the workload until a declaration brings another token. */
    public void withholdAccess(WorkloadKey workload) {
        workloads.computeIfPresent(workload, (same, declaration) -> declaration.with(LOGGING_IN));
    }

    /** Returns the IDs of the instances that the allocation asked for until now, and of those that it asks for next. */
    public List<String> want(AllocationKey allocation, @Nullable Resolved desired) {
        List<String> before =
                idsOf(desired == null ? allocations.remove(allocation) : allocations.put(allocation, desired));
        List<String> after = idsOf(desired);
        before.forEach(byInstance::remove);
        after.forEach(id -> byInstance.put(id, allocation));
        return ImmutableList.copyOf(Iterables.concat(before, after));
    }

    public void checkInvariants() {
        Map<String, AllocationKey> wanted = new HashMap<>();
        allocations.forEach((key, desired) -> idsOf(desired).forEach(id -> wanted.put(id, key)));
        verify(byInstance.equals(wanted), "the index of instances differs from the allocations");
        verify(
                allocations.keySet().stream().allMatch(key -> of(key.workload()) != null),
                "an undeclared workload has allocations");
    }

    private static List<String> idsOf(@Nullable Resolved desired) {
        return desired == null ? List.of() : Lists.transform(desired.instances(), Instance::id);
    }
}
