package dev.allocsync.sync;

import com.google.common.collect.LinkedListMultimap;
import com.google.common.collect.ListMultimap;
import dev.allocsync.consul.Access;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.Token;
import dev.allocsync.plan.Change;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Picks the token for each change. Only a workload's own token gives it a name. The operator's may keep the health of
 * an entry that exists, and remove it, so that a dead token leaves nothing stale.
 */
final class Writers {
    private final Registry registry;
    private final Token operator;
    private final String operatorMark;

    record Write(Change change, Access access) {}

    Writers(Registry registry, Token operator) throws ConsulFailure {
        this.registry = registry;
        this.operator = operator;
        this.operatorMark = registry.writerMark(operator);
    }

    /** The mark that the workload's entries should carry; null while it has no token to register with. */
    @Nullable
    String markOf(Access access) {
        if (access instanceof Access.Granted granted) {
            return granted.token().isUsable() ? granted.token().mark() : null;
        }
        return access instanceof Access.Operator ? operatorMark : null;
    }

    /** Gives no outcome for a change that was not tried, or whose token is about to be replaced. */
    List<Registry.Outcome> write(List<Write> writes) {
        ListMultimap<Token, Change> byWorkloadToken = LinkedListMultimap.create();
        List<Change> forOperator = new ArrayList<>();
        for (Write write : writes) {
            if (write.access() instanceof Access.Granted granted && isFor(granted.token(), write.change())) {
                byWorkloadToken.put(granted.token(), write.change());
            } else {
                forOperator.add(write.change());
            }
        }
        List<Registry.Outcome> outcomes = new ArrayList<>();
        for (Token token : byWorkloadToken.keySet()) {
            boolean outage = false;
            for (Registry.Outcome outcome : registry.write(byWorkloadToken.get(token), token)) {
                ConsulFailure failure = outcome.failure();
                boolean denied = failure != null && failure.kind() == ConsulFailure.Kind.DENIED;
                outage |= failure != null && failure.isOutage();
                if (denied && !(outcome.change() instanceof Change.Register)) {
                    forOperator.add(outcome.change());
                } else if (!denied || token.isUsable()) {
                    outcomes.add(outcome);
                }
            }
            if (outage) {
                return outcomes;
            }
        }
        if (!forOperator.isEmpty()) {
            outcomes.addAll(registry.write(forOperator, operator));
        }
        return outcomes;
    }

    /** An entry that another token wrote may have a name that this one may not touch. */
    private static boolean isFor(Token token, Change change) {
        return change instanceof Change.Register
                || (change.entry().settled() && change.entry().writer().equals(token.mark()));
    }
}
