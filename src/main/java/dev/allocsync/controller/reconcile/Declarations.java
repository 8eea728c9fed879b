package dev.allocsync.controller.reconcile;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Lists;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.consul.Access;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Install;
import dev.allocsync.model.Problem;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.source.Sources;
import dev.allocsync.sync.Declaration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Turns resources into declarations. It guards the resolver of each workload's current spec. */
public final class Declarations {
    private final Install install;
    private final Sources sources;
    private final Map<WorkloadKey, Parsed> parsed = new ConcurrentHashMap<>();

    private record Parsed(Declaration.Version version, Resolver resolver) {}

    /** The workload's source cannot be read yet. To declare it now would remove its instances. */
    static final class AllocationsUnknown extends Exception {
        private static final long serialVersionUID = 1;

        final transient Problem why;

        AllocationsUnknown(Problem why) {
            super(why.message(), null, false, false);
            this.why = why;
        }
    }

    public Declarations(Install install, Sources sources) {
        this.install = install;
        this.sources = sources;
    }

    Declaration of(ConsulWorkload workload, Access access, List<Problem> problems) throws AllocationsUnknown {
        WorkloadKey key = WorkloadKey.of(workload);
        Declaration.Version version = Declaration.Version.of(workload);
        if (version.deleting()) {
            forget(key);
            return new Declaration(
                    key,
                    version,
                    Desired.NOTHING,
                    true,
                    Set.of(),
                    workload.getStatus().services().stream()
                            .map(WorkloadStatus.ServiceCounts::name)
                            .collect(toSet()),
                    access);
        }
        Parsed known = parsed.get(key);
        if (known == null || !known.version().equals(version)) {
            known = new Parsed(version, new Resolver(install, key, workload.getSpec()));
            parsed.put(key, known);
        }
        Sources.Found found = sources.allocationsOf(key, workload.getSpec());
        if (!found.known()) {
            throw new AllocationsUnknown(requireNonNull(found.problem()));
        }
        Desired desired = found.resolveWith(known.resolver());
        for (Problem problem : Lists.reverse(problems)) {
            desired = desired.with(problem);
        }
        return new Declaration(key, version, desired, true, Set.of(), Set.of(), access);
    }

    void forget(WorkloadKey key) {
        parsed.remove(key);
        sources.forget(key);
    }
}
