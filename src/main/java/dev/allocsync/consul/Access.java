package dev.allocsync.consul;

import dev.allocsync.model.Problem;

/** Under which token a workload claims its names and reads its upstreams. */
public sealed interface Access {
    Access OPERATOR = new Operator();

    /** The workload has no identity. */
    record Operator() implements Access {}

    record Granted(Token token) implements Access {}

    /** It has no token, so it keeps what it has and gains nothing. */
    record Withheld(Problem problem) implements Access {}
}
