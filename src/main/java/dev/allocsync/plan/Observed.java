package dev.allocsync.plan;

import dev.allocsync.model.Entry;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Verdict;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What is known of Consul and of the checks when one allocation is planned.
 *
 * @param entries the owned entries with the allocation's marks, and any entry with the ID of one of its instances. Of
 *     two with one ID, the one to keep comes first
 * @param verdicts what the operator's own probes say, by check ID
 * @param writer the mark of the token that the entries should be written with; null if there is no token, so that
 *     nothing may be registered
 * @param blocked instances that may not be registered now
 * @param leaving entries that should move to another location
 */
public record Observed(
        String cluster,
        List<Entry> entries,
        Map<String, Verdict> verdicts,
        @Nullable String writer,
        Predicate<Instance> blocked,
        Predicate<Entry> leaving,
        Agents agents) {
    /**
     * What differs for the entries that are on agents.
     *
     * @param writer the mark that they should carry instead
     * @param probe by ID, the checks that an agent probes itself, whatever the operator does for a copy elsewhere
     */
    public record Agents(Predicate<Entry> have, String writer, Predicate<String> probe) {
        static final Agents NONE = new Agents(entry -> false, "", checkId -> false);
    }

    /** Where it does not matter which entries are on agents. */
    public Observed(
            String cluster,
            List<Entry> entries,
            Map<String, Verdict> verdicts,
            @Nullable String writer,
            Predicate<Instance> blocked,
            Predicate<Entry> leaving) {
        this(cluster, entries, verdicts, writer, blocked, leaving, Agents.NONE);
    }

    boolean hasRightWriter(Entry entry) {
        return writer == null || entry.writer().equals(agents.have().test(entry) ? agents.writer() : writer);
    }

    public boolean isProbedByAgent(Entry entry, String checkId) {
        return agents.have().test(entry) && agents.probe().test(checkId);
    }
}
