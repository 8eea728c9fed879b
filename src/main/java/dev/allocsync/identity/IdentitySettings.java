package dev.allocsync.identity;

import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.IdentityRule;
import java.time.Duration;
import java.util.Optional;

/**
 * @param authMethod empty if identities are off
 * @param audience of the ServiceAccounts' tokens; empty for the API server's own
 * @param required whether a workload without an identity is refused
 * @param defaultAccount the ServiceAccount of a workload that names none
 * @param interval how often each token and each consent is checked
 */
public record IdentitySettings(
        String clusterId,
        Optional<String> authMethod,
        Optional<String> audience,
        boolean required,
        Optional<String> defaultAccount,
        Duration interval) {
    IdentityRule rule() {
        return new IdentityRule(authMethod.isPresent(), required && defaultAccount.isEmpty());
    }

    /** Empty for a workload that goes by the operator's token. */
    Optional<TokenGoal> goalOf(WorkloadSpec spec) {
        if (spec.identity() != null) {
            return Optional.of(new TokenGoal(TokenGoal.Kind.USE, spec.identity().serviceAccountName(), false));
        }
        return defaultAccount
                .filter(account ->
                        !spec.services().isEmpty() || !spec.upstreams().isEmpty())
                .map(account -> new TokenGoal(TokenGoal.Kind.USE, account, !required));
    }
}
