package dev.allocsync.upstream;

import dev.allocsync.consul.Access;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Discovery;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Upstream;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** What one workload may see of its upstreams. With an identity, the shared watch only says when to read again. */
final class WorkloadReads {
    private final Discovery discovery;
    private final Map<Upstream.Query, LastRead> last = new HashMap<>();

    private record LastRead(Discovery.Passing shared, Access access, QueryResult result, boolean current) {}

    WorkloadReads(Discovery discovery) {
        this.discovery = discovery;
    }

    /** No watch tells of a changed ACL policy, so each resync reads again. */
    void outdate(Set<Upstream.Query> stillUsed) {
        last.keySet().retainAll(stillUsed);
        last.replaceAll((query, known) -> new LastRead(known.shared(), known.access(), known.result(), false));
    }

    /** @param shared what the operator's token sees */
    QueryResult of(Upstream.Query query, Discovery.Passing shared, Access access) {
        LastRead known = last.get(query);
        if (known != null
                && known.current()
                && known.shared().equals(shared)
                && known.access().equals(access)) {
            return known.result();
        }
        Discovery.Passing own = shared;
        if (access instanceof Access.Granted granted) {
            try {
                own = discovery.read(query, granted.token());
            } catch (ConsulFailure failure) {
                return granted.token().isUsable() ? QueryResult.failed(failure.problem()) : QueryResult.AWAITED;
            }
        }
        // Consul hides what a token may not read, with no error. Only at one index do two answers show that.
        boolean wasHidden = known != null && known.result().problem().isPresent();
        boolean hidden = own.addresses().isEmpty()
                && !shared.addresses().isEmpty()
                && (own.index() == shared.index() || wasHidden);
        Optional<Problem> problem = hidden
                ? Optional.of(denial(query, "Consul shows the identity no instance; its token"))
                : own.isPartial()
                        ? Optional.of(denial(query, "Consul hides some instances from the token, which"))
                        : Optional.empty();
        QueryResult result = new QueryResult(Optional.of(own), problem);
        last.put(query, new LastRead(shared, access, result, true));
        return result;
    }

    private static Problem denial(Upstream.Query query, String who) {
        return new Problem(
                Reason.PERMISSION_DENIED,
                who + " needs the rules "
                        + ConsulFailure.rule("service", query.service(), "read") + " and "
                        + ConsulFailure.rule("node_prefix", "", "read"));
    }
}
