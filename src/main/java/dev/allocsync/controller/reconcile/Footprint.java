package dev.allocsync.controller.reconcile;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.model.Install;
import dev.allocsync.model.Reason;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.source.ApiJson;
import dev.allocsync.source.StoredSpec;
import java.util.Optional;

/**
 * What a workload's instances take of the heap.
 *
 * @param textEach the bytes of one instance's tags, meta and other text
 */
record Footprint(long instances, long checks, long textEach) {
    static final Footprint NONE = new Footprint(0, 0, 0);

    /** What was measured after a collection, with room for the second copy of the entries that a resync reads. */
    private static final long BYTES_PER_INSTANCE = 2_500;

    private static final long BYTES_PER_CHECK = 2_000;

    /** Objects take four times their JSON, and the status has a second copy of the spec. */
    private static final long BYTES_PER_SPEC_CHARACTER = 8;

    static Footprint of(Resolver resolver, long allocations) {
        return new Footprint(
                allocations * resolver.instancesEach(), allocations * resolver.checksEach(), resolver.textEach());
    }

    /** Of what it has in Consul. The status does not tell the text. */
    static Footprint registeredBy(ConsulWorkload workload) {
        return new Footprint(
                workload.getStatus().instances(), workload.getStatus().checks(), 0);
    }

    /** The same with the text of the applied spec, unless that spec may never have been admitted. */
    static Footprint foundAtStart(Install install, ConsulWorkload workload) {
        WorkloadStatus status = workload.getStatus();
        boolean mayBeRefused = status.conditions().stream()
                .anyMatch(condition -> condition.reason().equals(Reason.ALLOCATION_UNRESOLVED.word()));
        boolean isCurrent =
                status.observedGeneration() == workload.getMetadata().getGeneration();
        long textEach = Optional.ofNullable(status.applied())
                .flatMap(applied -> StoredSpec.decode(applied.spec()))
                .or(() -> Optional.of(workload.getSpec()).filter(spec -> isCurrent))
                .filter(spec -> status.instances() > 0 && !(mayBeRefused && spec.equals(workload.getSpec())))
                .map(spec -> new Resolver(install, WorkloadKey.of(workload), spec).textEach())
                .orElse(0L);
        return registeredBy(workload).withTextEach(textEach);
    }

    /** What the resource takes in the cache, whether or not it has instances. */
    static long bytesOf(WorkloadSpec spec) {
        return BYTES_PER_SPEC_CHARACTER * ApiJson.SERIALIZATION.asJson(spec).length();
    }

    Footprint withTextEach(long other) {
        return new Footprint(instances, checks, other);
    }

    long bytes() {
        return instances * (BYTES_PER_INSTANCE + textEach) + checks * BYTES_PER_CHECK;
    }
}
