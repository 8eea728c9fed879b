package dev.allocsync.controller.reconcile;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import com.google.common.collect.Lists;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.consul.Access;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Install;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Variables;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.source.AllocationSource;
import dev.allocsync.source.Sources;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.SyncStatus;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns resources into declarations: a complete one for each version, and then only what has changed. It guards how far
 * each workload has come. Calls for one workload must not overlap, and every declaration must reach the sync loop.
 */
public final class Declarations {

    private final Install install;
    private final Opener sources;
    private final HeapBudget budget;
    private final Map<WorkloadKey, Declared> declared = new ConcurrentHashMap<>();

    /** See {@link Sources#open}. */
    interface Opener {
        AllocationSource open(WorkloadKey key, WorkloadSpec spec, Variables variables);
    }

    /** What has been declared of one version of a workload. */
    private static final class Declared {
        final Declaration.Version version;
        final Resolver resolver;
        final AllocationSource source;

        /** How many allocations Consul held when this version was first seen. */
        final int registered;

        /** Whether the sync loop has every allocation that the resolver has. */
        boolean inStep;

        /** Of a deletion, once its allocations are known. */
        @Nullable
        Set<String> serviceNames;

        Declared(ConsulWorkload workload, Resolver resolver, AllocationSource source) {
            this.version = Declaration.Version.of(workload);
            this.resolver = resolver;
            this.source = source;
            this.registered = workload.getStatus().services().stream()
                    .mapToInt(service -> Math.min(service.allocations(), service.instances()))
                    .max()
                    .orElse(0);
        }
    }

    /** The workload's source cannot be read now. To declare it would remove its instances, or keep stale ones. */
    static final class AllocationsUnknown extends Exception {
        private static final long serialVersionUID = 1;

        final transient Problem why;

        AllocationsUnknown(Problem why) {
            super(why.message(), null, false, false);
            this.why = why;
        }
    }

    /**
     * @param workloads all of the install; it is asked once, at the first call
     * @param wake has a workload declared again, once there is memory for it
     */
    public Declarations(
            Install install, Sources sources, Supplier<Stream<ConsulWorkload>> workloads, Consumer<WorkloadKey> wake) {
        this(install, sources::open, Runtime.getRuntime().maxMemory(), workloads, wake);
    }

    Declarations(
            Install install,
            Opener sources,
            long heap,
            Supplier<Stream<ConsulWorkload>> workloads,
            Consumer<WorkloadKey> wake) {
        this.install = install;
        this.sources = sources;
        budget = new HeapBudget(
                heap,
                () -> workloads.get().collect(toMap(WorkloadKey::of, Declarations::registeredBytes, Math::max)),
                wake);
    }

    Declaration of(ConsulWorkload workload, Access access, List<Problem> problems) throws AllocationsUnknown {
        WorkloadKey key = WorkloadKey.of(workload);
        try {
            return workload.isMarkedForDeletion()
                    ? deletion(key, workload, access)
                    : next(key, workload, access, problems);
        } catch (RuntimeException | Error fault) {
            // A change may have been taken from the source and not passed on.
            close(key);
            throw fault;
        }
    }

    void forget(WorkloadKey key) {
        close(key);
        budget.release(key, 0);
    }

    private Declaration next(WorkloadKey key, ConsulWorkload workload, Access access, List<Problem> problems)
            throws AllocationsUnknown {
        Declared state = stateOf(key, workload);
        boolean complete = !state.inStep;
        AllocationSource.Found found = state.source.read(complete);
        state.inStep = found.known();
        if (!found.known()) {
            throw new AllocationsUnknown(requireNonNull(found.problem()));
        }
        Resolver resolver = state.resolver;
        Set<String> gone = found.removeGoneFrom(resolver);
        if (found.problem() != null) {
            budget.release(key, registeredBytes(workload));
        }
        Desired desired = resolver.update(
                        found.allocations(),
                        found.problem(),
                        allocations -> claim(workload, resolver, allocations),
                        state.registered)
                .withNotices(found.notices());
        if (complete) {
            desired = resolver.completed(desired);
        }
        for (Problem problem : Lists.reverse(problems)) {
            desired = desired.with(problem);
        }
        return new Declaration(key, state.version, desired, complete, complete ? Set.of() : gone, Set.of(), access);
    }

    private Optional<Problem> claim(ConsulWorkload workload, Resolver resolver, long allocations) {
        return budget.claim(
                WorkloadKey.of(workload),
                allocations * resolver.instancesEach(),
                allocations * resolver.checksEach(),
                registeredBytes(workload));
    }

    /**
     * The spec is asked for names only if the status had no room for all. Otherwise a name that the token never had a
     * right to, and that was thus never registered, would keep the workload from being deleted.
     */
    private Declaration deletion(WorkloadKey key, ConsulWorkload workload, Access access) {
        budget.release(key, registeredBytes(workload));
        List<WorkloadStatus.ServiceCounts> listed = workload.getStatus().services();
        Set<String> names = new HashSet<>(Lists.transform(listed, WorkloadStatus.ServiceCounts::name));
        if (listed.size() < SyncStatus.MAX_SERVICES) {
            close(key);
        } else {
            names.addAll(serviceNamesOf(stateOf(key, workload)));
        }
        return new Declaration(key, Declaration.Version.of(workload), Desired.NOTHING, true, Set.of(), names, access);
    }

    private static Set<String> serviceNamesOf(Declared state) {
        if (state.serviceNames != null) {
            return state.serviceNames;
        }
        AllocationSource.Found found = state.source.read(true);
        Set<String> names = state.resolver.serviceNamesOn(found.allocations());
        state.serviceNames = found.known() ? names : null;
        return names;
    }

    private Declared stateOf(WorkloadKey key, ConsulWorkload workload) {
        Declared state = declared.get(key);
        if (state == null || !state.version.equals(Declaration.Version.of(workload))) {
            close(key);
            WorkloadSpec spec = workload.getSpec();
            Resolver resolver = new Resolver(install, key, spec);
            state = new Declared(workload, resolver, sources.open(key, spec, resolver.variables()));
            declared.put(key, state);
        }
        return state;
    }

    private void close(WorkloadKey key) {
        Optional.ofNullable(declared.remove(key)).ifPresent(state -> state.source.close());
    }

    private static long registeredBytes(ConsulWorkload workload) {
        return HeapBudget.bytesOf(
                workload.getStatus().instances(), workload.getStatus().checks());
    }
}
