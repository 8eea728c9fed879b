package dev.allocsync.upstream;

import dev.allocsync.consul.Discovery;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import java.util.Optional;

/**
 * What one token sees of an upstream.
 *
 * @param passing empty if the instances are not known, so that the endpoints in Kubernetes stay
 */
record QueryResult(Optional<Discovery.Passing> passing, Optional<Problem> problem) {
    static final QueryResult AWAITED = failed(new Problem(Reason.PROGRESSING, "reading Consul"));

    static QueryResult of(Discovery.Passing passing) {
        return new QueryResult(Optional.of(passing), Optional.empty());
    }

    static QueryResult failed(Problem problem) {
        return new QueryResult(Optional.empty(), Optional.of(problem));
    }
}
