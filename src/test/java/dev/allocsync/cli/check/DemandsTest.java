package dev.allocsync.cli.check;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.api.ConsulWorkload;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DemandsTest {
    @ParameterizedTest
    @CsvSource({"PermissionDenied, cart payments", "NameNotAllowed, cart", "Conflict, cart", "InvalidSpec, cart"})
    void noRuleIsAskedForANameThatTheOperatorRefuses(String reason, String names) {
        ConsulWorkload renamed = new KubernetesSerialization().unmarshal("""
                metadata: {namespace: shop, name: web}
                spec: {services: [{name: payments}]}
                status:
                  services: [{name: cart, instances: 1}]
                  conditions: [{type: Ready, status: "False", reason: %s}]
                """.formatted(reason), ConsulWorkload.class);
        Demands demands = Demands.none();

        demands.add(renamed, "main", true);

        assertThat(String.join(" ", demands.services())).isEqualTo(names);
        assertThat(demands.identityNamespaces()).containsExactly("shop");
    }
}
