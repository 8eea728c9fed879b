package dev.allocsync.identity;

import dev.allocsync.model.IdentityRule;
import java.time.Duration;
import java.util.Optional;

/**
 * @param authMethod empty if identities are off
 * @param audience of the ServiceAccounts' tokens; empty for the API server's own
 * @param required whether a workload without an identity is refused
 * @param interval how often each token and each consent is checked
 */
public record IdentitySettings(
        String clusterId, Optional<String> authMethod, Optional<String> audience, boolean required, Duration interval) {
    IdentityRule rule() {
        return new IdentityRule(authMethod.isPresent(), required);
    }
}
