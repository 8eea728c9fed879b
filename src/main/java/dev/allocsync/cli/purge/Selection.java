package dev.allocsync.cli.purge;

import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.Namespaces;
import java.util.Optional;
import java.util.Set;

/**
 * What a purge is asked to take.
 *
 * @param watched the namespaces of the install
 * @param namespace takes nothing outside it
 */
public record Selection(String clusterId, Namespaces watched, Optional<String> namespace, Extent extent) {
    public enum Extent {
        /** The entries, and the finalizers that guard them. */
        INSTALL,
        /** The entries of an old mode or cluster id. Today's workloads still need their finalizers. */
        CONSUL_ONLY,
        /** The entries of workloads that do not exist, or that the install does not watch. */
        ORPHANS
    }

    boolean covers(WorkloadKey key) {
        return namespace.map(key.namespace()::equals).orElse(true);
    }

    boolean takesEveryEntry() {
        return namespace.isEmpty() && extent != Extent.ORPHANS;
    }

    /** Where to look for workloads. Those of a namespace that is not watched may be another install's. */
    Optional<Namespaces> searched() {
        if (extent == Extent.CONSUL_ONLY) {
            return Optional.empty();
        }
        return namespace.isEmpty()
                ? Optional.of(watched)
                : namespace.filter(watched::watches).map(name -> new Namespaces(Set.of(name)));
    }
}
