package dev.allocsync.controller.reconcile;

import static java.util.stream.Collectors.toMap;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.consul.Access;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Install;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Variables;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.source.AllocationSource;
import dev.allocsync.source.Sources;
import dev.allocsync.source.StoredSpec;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.SyncStatus;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Turns resources into declarations: a complete one for each version, and then only what has changed. It guards how far
 * each workload has come. Calls for one workload must not overlap, and every declaration must reach the sync loop.
 */
public final class Declarations {

    private final Install install;
    private final Opener sources;
    private final HeapBudget budget;
    private final NameOwners owners;
    private final Map<WorkloadKey, WorkloadSpecs> declared = new ConcurrentHashMap<>();

    /** See {@link Sources#open}. */
    public interface Opener {
        AllocationSource open(WorkloadKey key, WorkloadSpec spec, Variables variables);
    }

    /**
     * @param workloads all of the install; it is asked once, at the first call
     * @param wake has a workload declared again, once there is memory or a name for it
     */
    public Declarations(
            Install install, Sources sources, Supplier<Stream<ConsulWorkload>> workloads, Consumer<WorkloadKey> wake) {
        this(install, sources::open, Runtime.getRuntime().maxMemory(), workloads, wake);
    }

    public Declarations(
            Install install,
            Opener sources,
            long heap,
            Supplier<Stream<ConsulWorkload>> workloads,
            Consumer<WorkloadKey> wake) {
        this.install = install;
        this.sources = sources;
        owners = new NameOwners(install, workloads, wake);
        budget = new HeapBudget(
                heap,
                () -> workloads
                        .get()
                        .collect(toMap(
                                WorkloadKey::of, one -> Footprint.foundAtStart(install, one), (first, twin) -> twin)),
                wake);
    }

    /** It must be told what Consul holds. */
    public NameOwners owners() {
        return owners;
    }

    /**
     * @param last what the sync loop has last said of the workload
     * @param problems those that the workload has besides its spec's
     * @param obstacle what keeps a newer spec from taking over, besides its own mistakes
     */
    public Declaration of(
            ConsulWorkload workload,
            Optional<SyncStatus> last,
            Access access,
            List<Problem> problems,
            Optional<Problem> obstacle)
            throws AllocationsUnknown {
        WorkloadKey key = WorkloadKey.of(workload);
        try {
            if (workload.isMarkedForDeletion()) {
                return deletion(key, workload, access);
            }
            if (owners.mustWait(workload)) {
                throw new AllocationsUnknown(new Problem(Reason.PROGRESSING, "reading Consul"));
            }
            if (owners.isOutdated(key)) {
                close(key);
            }
            WorkloadSpecs specs = specsOf(key, workload);
            specs.follow(workload, last);
            owners.settle(key);
            Share share = new Share(key, workload);
            Declaration declaration = specs.declare(share, access, problems, obstacle);
            share.settle();
            // The newer spec may have taken over just now.
            owners.settle(key);
            return withNewsOfNames(declaration);
        } catch (RuntimeException | Error fault) {
            // A change may have been taken from the source and not passed on.
            close(key);
            throw fault;
        }
    }

    public WorkloadSpec appliedSpecOf(ConsulWorkload workload) {
        WorkloadSpecs specs = declared.get(WorkloadKey.of(workload));
        return specs != null && specs.isOf(workload) ? specs.applied() : StoredSpec.appliedIn(workload);
    }

    /** Those whose allocations cannot be read, as when a feature or a right has been withdrawn. */
    public Set<WorkloadKey> unreadable() {
        return Set.copyOf(
                Maps.filterValues(declared, WorkloadSpecs::isUnreadable).keySet());
    }

    /** What its status is to keep of the applied spec. */
    public Optional<WorkloadStatus.Applied> appliedOf(ConsulWorkload workload) {
        WorkloadSpecs specs = declared.get(WorkloadKey.of(workload));
        return specs == null
                ? Optional.ofNullable(workload.getStatus().applied())
                : specs.toStore(owners.grantedTo(WorkloadKey.of(workload)));
    }

    public void forget(WorkloadKey key) {
        close(key);
        budget.forget(key);
        owners.settle(key);
    }

    private Declaration withNewsOfNames(Declaration declaration) {
        Desired desired = declaration
                .desired()
                .withNotices(owners.noticeFor(declaration.key()).stream().toList());
        return declaration.with(
                owners.withdrawnFrom(declaration.key()).map(desired::with).orElse(desired));
    }

    /** One workload's share of the heap. While a newer spec is being tried, it is the larger of the two. */
    private final class Share implements FollowedSpec.Memory {
        private final WorkloadKey key;
        private final ConsulWorkload workload;
        private final List<Resolver> resolvers = new ArrayList<>(2);

        Share(WorkloadKey key, ConsulWorkload workload) {
            this.key = key;
            this.workload = workload;
        }

        @Override
        public Optional<Problem> claim(Resolver resolver, long allocations) {
            resolvers.add(resolver);
            return budget.claim(key, Footprint.of(resolver, allocations), Footprint.registeredBy(workload));
        }

        void settle() {
            Footprint resolved = resolvers.stream()
                    .map(resolver -> Footprint.of(resolver, resolver.resolvedCount()))
                    .max(Comparator.comparingLong(Footprint::bytes))
                    .orElse(Footprint.NONE);
            budget.settle(key, resolved, Footprint.registeredBy(workload));
        }
    }

    /**
     * The spec is asked for names only if the status had no room for all. Otherwise a name that the token never had a
     * right to, and that was thus never registered, would keep the workload from being deleted.
     */
    private Declaration deletion(WorkloadKey key, ConsulWorkload workload, Access access) {
        budget.settle(key, Footprint.NONE, Footprint.registeredBy(workload));
        List<WorkloadStatus.ServiceCounts> listed = workload.getStatus().services();
        Set<String> names = new HashSet<>(Lists.transform(listed, WorkloadStatus.ServiceCounts::name));
        close(key);
        if (listed.size() >= SyncStatus.MAX_SERVICES) {
            try (FollowedSpec spec = open(key, workload, workload.getSpec())) {
                names.addAll(spec.serviceNames());
            }
        }
        owners.settle(key);
        return new Declaration(
                key, Declaration.Version.of(workload), Desired.NOTHING, true, Set.of(), names, access, null);
    }

    private WorkloadSpecs specsOf(WorkloadKey key, ConsulWorkload workload) {
        WorkloadSpecs specs = declared.get(key);
        if (specs == null || !specs.isOf(workload)) {
            close(key);
            specs = new WorkloadSpecs(workload, (current, spec) -> open(key, current, spec));
            declared.put(key, specs);
        }
        return specs;
    }

    private FollowedSpec open(WorkloadKey key, ConsulWorkload workload, WorkloadSpec spec) {
        budget.countSpec(key, Footprint.bytesOf(workload.getSpec()));
        NameOwners.Claim claim = owners.open(key, spec);
        Resolver resolver = new Resolver(install, key, spec, claim);
        int registered = workload.getStatus().services().stream()
                .mapToInt(service -> Math.min(service.allocations(), service.instances()))
                .max()
                .orElse(0);
        return new FollowedSpec(spec, resolver, sources.open(key, spec, resolver.variables()), claim, registered);
    }

    private void close(WorkloadKey key) {
        Optional.ofNullable(declared.remove(key)).ifPresent(WorkloadSpecs::close);
    }
}
