package dev.allocsync.identity;

import dev.allocsync.consul.Acl;
import dev.allocsync.consul.Token;
import dev.allocsync.model.WorkloadKey;
import java.time.Instant;
import java.util.Optional;

/**
 * A token that a workload, or the operator itself, got from Consul.
 *
 * @param method as {@link Acl#qualified} gives it
 * @param renewAt empty for a token that does not expire
 */
public record Login(
        WorkloadKey workload,
        String account,
        String method,
        Token token,
        String accessor,
        Instant issuedAt,
        Optional<Instant> renewAt) {
    static Login of(WorkloadKey workload, String account, String method, Acl.Issued issued) {
        Instant now = Instant.now();
        return new Login(
                workload,
                account,
                method,
                issued.token().heldBy(workload.namespace(), account),
                issued.accessor(),
                now,
                issued.lifetime()
                        .map(lifetime -> now.plus(lifetime.multipliedBy(2).dividedBy(3))));
    }

    /** The same, but it takes no other token's place. */
    Login asSpare() {
        return new Login(workload, account, method, token, accessor, Instant.EPOCH, renewAt);
    }

    boolean isDueForRenewal(Instant now) {
        return renewAt.filter(time -> !now.isBefore(time)).isPresent();
    }

    @Override
    public String toString() {
        return "the token of " + workload + " for " + account;
    }
}
