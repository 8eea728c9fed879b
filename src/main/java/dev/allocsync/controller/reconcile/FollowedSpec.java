package dev.allocsync.controller.reconcile;

import static java.util.Objects.requireNonNull;

import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Problem;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.source.AllocationSource;
import dev.allocsync.source.StoredSpec;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.SyncStatus;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One spec of a workload, with its source and what that has given so far. Each read costs only what has changed. */
final class FollowedSpec implements AutoCloseable {
    private final WorkloadSpec spec;
    private final Resolver resolver;
    private final AllocationSource source;
    private final NameOwners.Claim names;

    /** How many allocations Consul held when it was first seen. */
    private final int registered;

    /** Those of its listed allocations. They last as long as the spec does. */
    private final Set<Problem> mistakes = new LinkedHashSet<>(0);

    /** Whether the resolver has every allocation that the source has given. */
    private boolean inStep;

    /** Whether the sync loop has every allocation that the resolver has. */
    private boolean isDeclared;

    /** It is null until it is asked for, since that takes time. */
    private @Nullable String stored;

    /** See {@link Declaration} for the parts. */
    record Update(Desired desired, boolean complete, Set<String> gone) {}

    /** Shares the heap. */
    interface Memory {
        /** Claims it for that many allocations, or says why it cannot. */
        Optional<Problem> claim(Resolver resolver, long allocations);
    }

    FollowedSpec(
            WorkloadSpec spec, Resolver resolver, AllocationSource source, NameOwners.Claim names, int registered) {
        this.names = names;
        this.spec = spec;
        this.resolver = resolver;
        this.source = source;
        this.registered = registered;
    }

    WorkloadSpec spec() {
        return spec;
    }

    /** The spec as a status keeps it. Empty if it is too large. */
    Optional<String> stored() {
        if (stored == null) {
            stored = StoredSpec.encode(spec);
        }
        return Optional.of(stored).filter(text -> text.length() <= WorkloadStatus.Applied.MAX_SPEC);
    }

    int starting() {
        return source.starting();
    }

    /** The names that its services have on the allocations that can be read now. */
    Set<String> serviceNames() {
        return resolver.serviceNamesOn(source.read(true).allocations());
    }

    /** Makes the next update complete, as when the last did not reach the sync loop. */
    void declareAgain() {
        isDeclared = false;
    }

    Update read(Memory memory) throws AllocationsUnknown {
        AllocationSource.Found found = source.read(!inStep);
        inStep = found.known();
        if (!found.known()) {
            declareAgain();
            throw new AllocationsUnknown(requireNonNull(found.problem()));
        }
        Set<String> gone = found.removeGoneFrom(resolver);
        Desired desired = resolver.update(
                        found.allocations(),
                        found.problem(),
                        allocations -> memory.claim(resolver, allocations),
                        registered)
                .withNotices(found.notices());
        desired.allocations().stream()
                .filter(one -> one.allocation().origin().isListed())
                .flatMap(one -> one.problems().stream())
                .limit(SyncStatus.MAX_PROBLEMS)
                .forEach(mistakes::add);
        boolean complete = !isDeclared;
        isDeclared = true;
        return complete ? new Update(resolver.completed(desired), true, Set.of()) : new Update(desired, false, gone);
    }

    /** Those that keep it from taking over, as of that update. */
    List<Problem> mistakesIn(Update last) {
        return Stream.concat(last.desired().problems().stream(), mistakes.stream())
                .filter(problem -> problem.reason().blocksEdit())
                .toList();
    }

    @Override
    public void close() {
        source.close();
        names.close();
    }
}
