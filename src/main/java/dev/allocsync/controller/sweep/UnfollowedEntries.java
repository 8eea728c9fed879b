package dev.allocsync.controller.sweep;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.Pods;
import dev.allocsync.sync.run.SyncLoop;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tries the entries for which no check runs: held orphans, and those of workloads whose allocations cannot be read. */
public final class UnfollowedEntries {
    private static final Logger LOG = LoggerFactory.getLogger(UnfollowedEntries.class);

    private final SyncLoop sync;
    private final Pods pods;
    private final OrphanTrial trial;
    private final Supplier<Set<WorkloadKey>> unreadable;

    /** The IDs of the entries that have answered this process. */
    private final Set<String> reached = new HashSet<>();

    public UnfollowedEntries(SyncLoop sync, Pods pods, OrphanTrial trial, Supplier<Set<WorkloadKey>> unreadable) {
        this.sync = sync;
        this.pods = pods;
        this.trial = trial;
        this.unreadable = unreadable;
    }

    /** Blocks. An entry whose workload exists may just be out of reach, so its silence counts only once it has answered. */
    void tryAll(Set<WorkloadKey> heldOrphans) {
        Set<WorkloadKey> keys = Sets.union(heldOrphans, unreadable.get());
        List<Entry> entries = keys.isEmpty() ? List.of() : sync.unprobedEntriesOf(keys);
        try {
            Map<String, String> findings = entries.isEmpty() ? Map.of() : trial.judge(entries, pods.byOwnIp());
            reached.retainAll(findings.keySet());
            reached.addAll(Maps.filterValues(findings, String::isEmpty).keySet());
            Set<String> judged = new HashSet<>(reached);
            entries.stream().filter(one -> heldOrphans.contains(one.workload())).forEach(one -> judged.add(one.id()));
            sync.orphansTried(Map.copyOf(Maps.filterKeys(findings, judged::contains)));
        } catch (IOException failure) {
            // A failure of our own is no silence of theirs.
            LOG.warn("Cannot try the instances that no check covers: {}", Text.causeOf(failure));
        }
    }
}
