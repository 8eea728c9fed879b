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
final class Answers {
    private final Discovery discovery;
    private final Map<Upstream.Query, Last> last = new HashMap<>();

    /** @param endpoints empty if they are not known, so that those in Kubernetes stay */
    record Answer(Optional<Endpoints> endpoints, Optional<Problem> problem) {
        static final Answer AWAITED = failed(new Problem(Reason.PROGRESSING, "reading Consul"));

        static Answer failed(Problem problem) {
            return new Answer(Optional.empty(), Optional.of(problem));
        }
    }

    private record Last(Discovery.Passing shared, Access access, Answer answer, boolean current) {}

    Answers(Discovery discovery) {
        this.discovery = discovery;
    }

    /** No watch tells of a changed ACL policy, so each resync reads again. */
    void outdate(Set<Upstream.Query> stillUsed) {
        last.keySet().retainAll(stillUsed);
        last.replaceAll((query, known) -> new Last(known.shared(), known.access(), known.answer(), false));
    }

    Answer of(Upstream.Query query, Watches.News news, Access access) {
        if (news instanceof Watches.News.Failed failed) {
            return Answer.failed(failed.problem());
        }
        Discovery.Passing shared = ((Watches.News.Seen) news).passing();
        Last known = last.get(query);
        if (known != null
                && known.current()
                && known.shared().equals(shared)
                && known.access().equals(access)) {
            return known.answer();
        }
        Discovery.Passing own = shared;
        if (access instanceof Access.Granted granted) {
            try {
                own = discovery.read(query, granted.token());
            } catch (ConsulFailure failure) {
                return granted.token().isUsable() ? Answer.failed(failure.problem()) : Answer.AWAITED;
            }
        }
        // Consul hides what a token may not read, with no error. Only at one index do two answers show that.
        boolean wasHidden = known != null && known.answer().problem().isPresent();
        boolean hidden = own.addresses().isEmpty()
                && !shared.addresses().isEmpty()
                && (own.index() == shared.index() || wasHidden);
        Answer answer = new Answer(
                Optional.of(Endpoints.of(own.addresses())), hidden ? Optional.of(denial(query)) : Optional.empty());
        last.put(query, new Last(shared, access, answer, true));
        return answer;
    }

    private static Problem denial(Upstream.Query query) {
        return new Problem(
                Reason.PERMISSION_DENIED,
                "Consul shows the identity no instance; its token needs the rules "
                        + ConsulFailure.rule("service", query.service(), "read") + " and "
                        + ConsulFailure.rule("node_prefix", "", "read"));
    }
}
