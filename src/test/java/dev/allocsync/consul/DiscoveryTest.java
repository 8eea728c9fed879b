package dev.allocsync.consul;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.allocsync.model.Upstream;
import org.junit.jupiter.api.Test;

class DiscoveryTest {
    private static final Upstream.Query QUERY = new Upstream.Query("db", "", "");

    @Test
    void anAnswerThatAclsHaveEmptiedIsADenialAndNoAbsence() throws ConsulFailure {
        assertThat(Discovery.passing(QUERY, new ConsulClient.Reply("[]", 7, true, false))
                        .addresses())
                .isEmpty();
        assertThatThrownBy(() -> Discovery.passing(QUERY, new ConsulClient.Reply("[]", 7, true, true)))
                .hasMessageContaining("service \"db\" { policy = \"read\" }");
    }
}
