package dev.allocsync.sync.decide;

import com.google.common.base.Strings;
import com.google.common.collect.Iterables;
import dev.allocsync.consul.Access;
import dev.allocsync.model.Check;
import dev.allocsync.model.Entry;
import dev.allocsync.model.FailingCheck;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Resolved;
import dev.allocsync.plan.SetTags;
import dev.allocsync.sync.Cause;
import dev.allocsync.sync.EntryView;
import dev.allocsync.sync.LocationView;
import dev.allocsync.sync.RunningProbe;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * All that a decision on one allocation depends on.
 *
 * @param access null if its workload is not declared, and only has entries
 * @param desired null if it is gone, or its workload is not declared
 * @param entries the owned entries with its marks, and any entry with the ID of one of its instances. Of two with one
 *     ID, the one to keep comes first
 * @param surprisedAt when a read last found an entry of it that the cache lacked
 * @param probes by the ID of each check
 * @param orphanFindings by instance ID, why a held orphan is dead; empty if it was tried and is not
 * @param home the member that its instances belong on; null if they belong on a catalog node or the lone agent
 * @param agentProblem why the member that it belongs on cannot be used, if it cannot
 * @param failedWrites those of its workload, each with whether it may be tried again
 * @param isBeingEdited whether a registration or a removal of it is under way, or has an unknown outcome
 * @param isForAgent whether its new instances go to an agent
 * @param trial null unless an edit of its workload is rolling out, and one of the two specs has it
 * @param isEditWaiting whether such an edit has not been accepted
 * @param failedBefore what was failing at the last decision, which tells since when
 */
public record AllocationView(
        Circumstances install,
        @Nullable Access access,
        @Nullable Resolved desired,
        List<EntryView> entries,
        long surprisedAt,
        Map<String, RunningProbe> probes,
        SetTags setTags,
        Map<String, String> orphanFindings,
        @Nullable LocationView home,
        @Nullable Problem agentProblem,
        Map<WriteTopic, Boolean> failedWrites,
        boolean isBeingEdited,
        Cause cause,
        boolean isForAgent,
        @Nullable Trial trial,
        boolean isEditWaiting,
        List<FailingCheck> failedBefore,
        Instant timeOfDay) {

    /** The mark that its entries carry on an agent. */
    public String agentMark() {
        return access instanceof Access.Granted granted
                ? granted.token().mark()
                : Strings.nullToEmpty(install.agentMark());
    }

    /** The mark that its entries carry on a catalog node; null while it has no token to register with. */
    @Nullable
    String catalogMark() {
        if (install.agentMark() == null || access instanceof Access.Withheld) {
            return null;
        }
        return access instanceof Access.Granted granted ? granted.token().mark() : "";
    }

    /** Where one of its entries is. */
    LocationView locationOf(Entry entry) {
        return entries.stream()
                .map(EntryView::location)
                .filter(location -> location.name().equals(entry.location()))
                .findFirst()
                .orElseThrow();
    }

    /** The copy to keep, if the instance has any. */
    @Nullable
    EntryView entryOf(Instance instance) {
        return Iterables.find(entries, one -> one.entry().id().equals(instance.id()), null);
    }

    /** Whether the instance is about to enter service, and waits for a probe. */
    boolean awaitsProbe(Instance instance) {
        return Iterables.any(instance.checks(), check -> {
            RunningProbe running = probes.get(check.id());
            return running != null && running.waiting() == RunningProbe.Wait.UNDER_WAY;
        });
    }

    /** By their IDs, the checks that need no Pod to run in, and that an agent therefore probes itself. */
    Map<String, Probe.Network> networkProbes() {
        Map<String, Probe.Network> found = new HashMap<>();
        for (Instance instance : desired == null ? List.<Instance>of() : desired.instances()) {
            for (Check check : instance.checks()) {
                if (check.probe() instanceof Probe.Network network) {
                    found.put(check.id(), network);
                }
            }
        }
        probes.forEach((id, running) -> {
            if (running.probe() instanceof Probe.Network network) {
                found.put(id, network);
            }
        });
        return found;
    }
}
