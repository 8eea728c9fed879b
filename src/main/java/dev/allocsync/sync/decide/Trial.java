package dev.allocsync.sync.decide;

import dev.allocsync.model.Check;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Resolved;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * How one allocation fares under a newer spec, and which spec it follows meanwhile. Services go by their fields in the newer
 * spec.
 *
 * @param desired what it asks of Consul now; null for nothing
 * @param followsNewer whether that is the newer spec's
 * @param findings what counts towards the edit as a whole
 * @param passing the services that pass under the newer spec
 * @param inService those that pass in Consul, under either spec and whether they are drained or not
 * @param carried those of them that are registered under the newer spec
 * @param failure describes a check that fails under the newer spec; empty if none does
 * @param problems those that the newer spec has with it, while it does not follow that
 * @param changedChecks the IDs of the newer spec's checks that probe something else than the applied spec's
 * @param probes those that the trial needs, by the ID of each check
 * @param appliedChecks those of the applied spec, which old entries may still have
 */
public record Trial(
        @Nullable Resolved desired,
        boolean followsNewer,
        Set<Finding> findings,
        List<String> passing,
        List<String> inService,
        List<String> carried,
        String failure,
        List<Problem> problems,
        Set<String> changedChecks,
        Map<String, Probe.Periodic> probes,
        List<Check> appliedChecks,
        boolean isDrained,
        boolean isForAgent) {

    public enum Finding {
        /** The newer spec has it. */
        CANDIDATE,
        /** The newer spec has it, and it is not registered under that. */
        LEFT_OUT,
        /** It follows the applied spec, so a takeover would change or remove it. */
        KEPT,
        AWAITS_RESULT,
        /** A new check fails that an agent would probe. */
        FAILS_FOR_AGENT,
        /** The operator reaches a target that an agent probes. */
        REACHED,
        /** It does not, though the agent does. */
        UNREACHED,
        /** A new check is taken to pass, since only its agent can tell. */
        UNTRIED
    }
}
