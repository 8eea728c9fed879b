package dev.allocsync.sync;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.consul.Access;
import dev.allocsync.model.Desired;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.SelfService;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What one version of a workload asks for. A workload that is being deleted asks for nothing. The first declaration of
 * a version is complete, and later ones need only say which allocations have changed.
 *
 * @param desired has each allocation once, and always all problems and notices of the workload as a whole
 * @param complete whether {@code desired} lists every allocation, so that any other is gone
 * @param gone unless it is complete, the names of the allocations that have gone since the last declaration
 * @param registeredNames the service names that a token must be able to read to confirm a deletion
 * @param edit null unless the version's own spec has yet to take over. The allocations of {@code desired} are then those of
 *     the applied spec
 */
public record Declaration(
        WorkloadKey key,
        Version version,
        Desired desired,
        boolean complete,
        Set<String> gone,
        Set<String> registeredNames,
        Access access,
        @Nullable Edit edit) {

    public Declaration with(Desired other) {
        return new Declaration(key, version, other, complete, gone, registeredNames, access, edit);
    }

    public record Version(String uid, long generation, boolean deleting) {
        public static Version of(ConsulWorkload workload) {
            return new Version(
                    workload.getMetadata().getUid(),
                    workload.getMetadata().getGeneration(),
                    workload.isMarkedForDeletion());
        }
    }

    /** What it says of the workload as a whole. */
    public Declaration withoutAllocations() {
        return new Declaration(
                key,
                version,
                new Desired(List.of(), desired.problems(), desired.notices()),
                false,
                Set.of(),
                registeredNames,
                access,
                edit == null ? null : edit.withoutAllocations());
    }

    /** Whether it stands in for a workload that does not exist, to have its entries removed. */
    public boolean isOfOrphans() {
        return version.uid().isEmpty() && !key.equals(SelfService.KEY);
    }

    public Declaration with(Access other) {
        return new Declaration(key, version, desired, complete, gone, registeredNames, other, edit);
    }

    /** For entries that belong to no resource: orphans, and the operator's own service. */
    public static Declaration standalone(WorkloadKey key, Desired desired) {
        return new Declaration(
                key, new Version("", 0, false), desired, true, Set.of(), Set.of(), Access.OPERATOR, null);
    }
}
