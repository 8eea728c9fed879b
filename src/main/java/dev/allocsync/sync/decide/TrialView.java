package dev.allocsync.sync.decide;

import dev.allocsync.model.Resolved;
import dev.allocsync.sync.Edit;
import dev.allocsync.sync.EntryView;
import dev.allocsync.sync.LocationView;
import dev.allocsync.sync.RunningProbe;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * All that a {@link Trial} of one allocation depends on.
 *
 * @param applied null if only the newer spec has the allocation
 * @param newer null if only the applied spec has it
 * @param successors see {@link Edit.Terms}
 * @param isAccepted whether the newer spec has been accepted, and is being written
 * @param isForAgent whether its new instances would go to an agent
 * @param home the member that they would go to, if any
 * @param isComplete whether every location has been read
 * @param entries the owned entries with its marks
 * @param probes by the ID of each check
 * @param failedWrites those of its workload
 */
public record TrialView(
        @Nullable Resolved applied,
        @Nullable Resolved newer,
        Map<String, String> successors,
        boolean isAccepted,
        Reach reach,
        boolean isForAgent,
        @Nullable LocationView home,
        boolean isComplete,
        List<EntryView> entries,
        Map<String, RunningProbe> probes,
        Set<WriteTopic> failedWrites) {

    /** Whether the operator reaches the targets that agents probe. If it does not, their failure says nothing of an edit. */
    public enum Reach {
        UNKNOWN,
        /** A new check fails, so the operator tries those that pass for the agents. */
        IN_DOUBT,
        REACHES,
        ONLY_AGENTS
    }
}
