package dev.allocsync.plan;

import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.MaintenanceCheck;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Verdict;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What is known of Consul and of the checks when one allocation is planned.
 *
 * @param entries the owned entries with the allocation's marks, and any entry with the ID of one of its instances. Of
 *     two with one ID, the one to keep comes first
 * @param verdicts what the operator's own probes say, by check ID
 * @param writer the mark of the token that the entries should be written with; null if there is no token, so that
 *     nothing may be registered
 * @param blocked the IDs of the instances that may not be registered now
 * @param leaving the IDs of the instances that should move to another location
 */
public record Observed(
        String cluster,
        List<Entry> entries,
        Map<String, Verdict> verdicts,
        SetTags setTags,
        @Nullable String writer,
        Set<String> blocked,
        Set<String> leaving,
        Agents agents) {

    /**
     * What differs for the entries that are on agents.
     *
     * @param locations those of the entries' locations that are agents
     * @param writer the mark that they should carry instead
     * @param checks the IDs of those that an agent probes itself, whatever the operator does for a copy elsewhere
     * @param recovered the IDs of those that the operator has just seen pass, as their instance was about to enter service
     * @param edited the IDs of those that an edit is changing
     */
    public record Agents(
            Set<String> locations, String writer, Set<String> checks, Set<String> recovered, Set<String> edited) {
        public static final Agents NONE = new Agents(Set.of(), "", Set.of(), Set.of(), Set.of());
    }

    /** For a comparison with what Consul holds, by someone who neither probes nor writes. */
    public static Observed ofEntriesAlone(String cluster, List<Entry> entries) {
        return new Observed(cluster, entries, Map.of(), SetTags.NONE, "", Set.of(), Set.of(), Agents.NONE);
    }

    public boolean isOnAgent(Entry entry) {
        return agents.locations().contains(entry.location());
    }

    public boolean isProbedByAgent(Entry entry, String checkId) {
        return isOnAgent(entry) && agents.checks().contains(checkId);
    }

    /**
     * The check with its latest status. A write wakes every watcher, so an output alone is worth one only to say why
     * the check fails: after its first probe, for a new cause, or for a new reason of a maintenance.
     */
    Entry.CheckState latest(Entry.CheckState state, Probe.@Nullable Fixed fixed) {
        Verdict verdict = fixed != null ? Verdict.known(fixed.status(), fixed.output()) : verdicts.get(state.id());
        if (verdict == null || !verdict.known()) {
            return state;
        }
        boolean explains = fixed == null
                ? state.status() != Health.PASSING && (state.output().isEmpty() || verdict.isNewCause())
                : MaintenanceCheck.hasId(state.id());
        return verdict.status() != state.status()
                        || (explains
                                && !verdict.output().isEmpty()
                                && !verdict.output().equals(state.output()))
                ? state.withStatus(verdict.status(), verdict.output())
                : state;
    }

    /** Whether its agent would keep it out of service until the next probe, for a check that passes by now. */
    boolean hasRecoveredOnAgent(Entry entry) {
        return !agents.recovered().isEmpty()
                && isOnAgent(entry)
                && entry.checks().stream()
                        .anyMatch(state -> state.status() != Health.PASSING
                                && agents.recovered().contains(state.id()));
    }

    boolean hasRightWriter(Entry entry) {
        return writer == null || entry.writer().equals(isOnAgent(entry) ? agents.writer() : writer);
    }
}
