package dev.allocsync.controller.reconcile;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.model.Install;
import dev.allocsync.model.Reason;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.source.ApiJson;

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

    /** The same with the text of the spec, unless that spec may never have been admitted. */
    static Footprint foundAtStart(Install install, ConsulWorkload workload) {
        WorkloadStatus status = workload.getStatus();
        boolean wasAdmitted = status.instances() > 0
                && status.observedGeneration() == workload.getMetadata().getGeneration()
                && status.conditions().stream()
                        .noneMatch(condition -> condition.reason().equals(Reason.ALLOCATION_UNRESOLVED.word()));
        return registeredBy(workload)
                .withTextEach(
                        wasAdmitted
                                ? new Resolver(install, WorkloadKey.of(workload), workload.getSpec()).textEach()
                                : 0);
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
