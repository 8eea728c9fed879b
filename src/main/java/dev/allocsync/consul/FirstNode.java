package dev.allocsync.consul;

import dev.allocsync.model.Entry;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Owner;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An install's first catalog node apart from its instances. Installs tell each other things through its meta and its
 * own checks.
 *
 * @param node null if the token sees none
 * @param checks those of the node itself, by ID
 * @param canFence whether a write can be made to depend on the node's version
 */
public record FirstNode(@Nullable NodeJson node, Map<String, Entry.CheckState> checks, boolean canFence) {
    /** A passing check that asks the owner for its cluster id. The claimant's Lease follows. */
    public static final String CLAIM = "allocsync-claim.";

    /** A passing check that asks whether the install is alive. The guard's cluster id follows. */
    public static final String QUESTION = "allocsync-question.";

    /** The question of a process that is no guard, which even a leader that is cut off answers. Its command follows. */
    public static final String COMMANDS_QUESTION = QUESTION + "command.";

    /** A passing check that asks whether another leader holds the same Lease. The Lease's transitions follow. */
    public static final String COPY = "allocsync-copy.";

    /** Ends the ID of a second question, which a guard adds once its first has stood for the peer timeout. */
    public static final String UNANSWERED = ".unanswered";

    /** A critical check, on every node, that takes a dark cluster's instances out. The guard's cluster id follows. */
    public static final String DARK = "allocsync-dark.";

    public @Nullable Owner owner() {
        return node == null ? null : Owner.in(node.metaOrNone());
    }

    /** Whether a release that answers questions has set the node up. */
    public boolean takesQuestions() {
        return node != null && node.metaOrNone().containsKey(Marks.CLUSTER);
    }

    /** Whether a guard has found that nobody runs the install. */
    public boolean isUnattended() {
        return idsOf(QUESTION).stream().anyMatch(id -> id.endsWith(UNANSWERED));
    }

    /** The check that Consul keeps for an agent of that name. */
    public Entry.@Nullable CheckState agentCheck() {
        return checks.get("serfHealth");
    }

    public List<String> idsOf(String kind) {
        return checks.keySet().stream()
                .filter(id -> id.startsWith(kind))
                .sorted()
                .toList();
    }
}
