package dev.allocsync.sync.machine;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.allocsync.consul.Access;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.SelfService;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.Authority;
import dev.allocsync.sync.RunningProbe;
import dev.allocsync.sync.Standing;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** What the rest of the operator may ask the machine between two steps. Asking changes nothing. */
public final class Questions {
    private final Parts parts;

    Questions(Parts parts) {
        this.parts = parts;
    }

    public Standing standing() {
        return parts.installs().standing();
    }

    /** How many owned entries carry each workload's mark. Empty until every location has been read. */
    public Map<WorkloadKey, Integer> entryCounts() {
        Map<WorkloadKey, Integer> counts = new LinkedHashMap<>();
        for (Workload workload : parts.workloads().all()) {
            int count = parts.cache().of(workload.key()).count();
            if (count > 0 && parts.locations().isComplete()) {
                counts.put(workload.key(), count);
            }
        }
        return counts;
    }

    /** The service names of the workloads that have entries and are not declared. Empty until every location has been read. */
    public Optional<Map<WorkloadKey, Set<String>>> undeclaredNames() {
        return parts.locations().isComplete()
                ? Optional.of(undeclared()
                        .filter(key -> parts.cache().of(key).count() > 0)
                        .collect(toMap(
                                key -> key,
                                key -> parts.cache()
                                        .of(key)
                                        .all()
                                        .map(entry -> entry.definition().name())
                                        .collect(toSet()))))
                : Optional.empty();
    }

    public boolean hasEntries(Set<WorkloadKey> keys) {
        return keys.stream().anyMatch(key -> parts.cache().of(key).count() > 0);
    }

    /** Those on catalog nodes. */
    public List<Entry> unprobedEntriesOf(Set<WorkloadKey> orphans) {
        return undeclared()
                .filter(orphans::contains)
                .flatMap(key -> parts.cache().of(key).all())
                .filter(entry -> !parts.locations().viewOf(entry.location()).isAgent())
                .toList();
    }

    /** The workloads that are not declared, and have entries from before this install took its cluster id over. */
    public Set<WorkloadKey> inheritedOrphans() {
        long takenAt = parts.ownership().takenAt();
        return undeclared()
                .filter(key -> parts.cache()
                        .of(key)
                        .all()
                        .anyMatch(entry -> entry.version() > 0 && entry.version() <= takenAt))
                .collect(toSet());
    }

    /** Whether it is certain that no entry, write or declaration needs the workload's token. */
    public boolean isUnused(WorkloadKey key, Token token) {
        return isAllKnown()
                && !parts.cache().hasWriter(token.mark())
                && !parts.writes().mayWriteWith(token.mark())
                && !parts.declared().accessOf(key).equals(new Access.Granted(token));
    }

    /**
     * Whether Consul has the health of everything that has been decided on: each probe has had a result, and nothing waits
     * but for edits.
     *
     * @param waitsForUndeclared whether a workload that has only entries may yet be declared
     */
    boolean isHealthCurrent(boolean waitsForUndeclared) {
        return isAllKnown()
                && !(waitsForUndeclared
                        && undeclared().anyMatch(key -> parts.cache().of(key).count() > 0))
                && parts.workloads().allocations().allMatch(this::isHealthCurrent);
    }

    /** Whether the operator's own service is gone, or cannot be removed now. */
    boolean isDoneWithSelf() {
        Workload self = parts.workloads().find(SelfService.KEY);
        return self == null
                || self.progress().isDone()
                || !self.backoff().isEmpty()
                || parts.locations().hasOutage()
                || parts.ownership().authority() != Authority.ALL;
    }

    private boolean isHealthCurrent(AllocationKey allocation) {
        return parts.queue().planOf(allocation).health().isEmpty()
                && (parts.declared().of(allocation) != null
                        || !parts.workloads()
                                .get(allocation.workload())
                                .progress()
                                .isPending(allocation.name()))
                && parts.probes().of(allocation).values().stream().allMatch(RunningProbe::hasAnswered);
    }

    private boolean isAllKnown() {
        return parts.locations().isComplete() && !parts.locations().hasOutage();
    }

    private Stream<WorkloadKey> undeclared() {
        return parts.workloads().all().stream()
                .map(Workload::key)
                .filter(key -> parts.declared().of(key) == null);
    }
}
