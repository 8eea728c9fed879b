package dev.allocsync.resolve;

import dev.allocsync.model.Problem;
import java.util.Optional;

/** Says which service names one spec may register. */
public interface NameRule {
    /**
     * Asked once for a name that is the same on all allocations, and otherwise for each instance.
     *
     * @param isShared whether the service is willing to share it with other namespaces
     */
    Optional<Problem> refusalOf(String field, String name, boolean isShared);
}
