package dev.allocsync.cli.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.allocsync.api.ServiceRef;
import dev.allocsync.controller.annotations.SyncOptions;
import dev.allocsync.model.Policy;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;

class SettingsTest {
    @Test
    void eachOptionOfTheServiceSyncReachesItsField() {
        assertThat(given(
                                "--features=annotations,ingress",
                                "--sync-tag=kube",
                                "--sync-deny-namespaces=a, b",
                                "--sync-cluster-ip=false",
                                "--sync-node-address=internal",
                                "--sync-ingress")
                        .syncOptions())
                .isEqualTo(new SyncOptions(
                        "",
                        false,
                        false,
                        "kube",
                        Set.of("a", "b"),
                        false,
                        ServiceRef.NodeAddress.INTERNAL,
                        false,
                        true,
                        false));
        assertThat(given("--sync-load-balancer-endpoints").syncOptions())
                .extracting(SyncOptions::loadBalancerEndpoints, SyncOptions::ingressAddresses)
                .containsExactly(true, false);
        assertThat(given("--sync-ingress-addresses").syncOptions())
                .extracting(SyncOptions::loadBalancerEndpoints, SyncOptions::ingressAddresses)
                .containsExactly(false, true);
    }

    @Test
    void aPolicyIsReadFromCommaListsOrFromYaml() {
        assertThat(given("--default-tags=a, $(cluster.id)", "--default-meta=a=b=c, d=")
                        .policy())
                .isEqualTo(new Policy(List.of("a", "$(cluster.id)"), Map.of("a", "b=c", "d", ""), Map.of(), ""));
        assertThat(given(
                                "--default-tags=[\"a,b\"]",
                                "--default-meta={\"a\":\"b,c\"}",
                                "--service-names={shop: [cart, \"shop-*\"], \"*\": []}")
                        .policy())
                .isEqualTo(new Policy(
                        List.of("a,b"),
                        Map.of("a", "b,c"),
                        Map.of("shop", List.of("cart", "shop-*"), "*", List.of()),
                        ""));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --default-tags=$(workload.nme)             | ALLOCSYNC_DEFAULT_TAGS  | is not a variable
            --default-tags=$(port.http)                | ALLOCSYNC_DEFAULT_TAGS  | without that port
            --default-tags=[a                          | ALLOCSYNC_DEFAULT_TAGS  | is not YAML
            --default-meta=team                        | ALLOCSYNC_DEFAULT_META  | is not KEY=VALUE
            --default-meta=consul-x=1                  | ALLOCSYNC_DEFAULT_META  | is reserved
            --default-meta={version: 1.10}             | ALLOCSYNC_DEFAULT_META  | put quotes around it
            --service-names=shop                       | ALLOCSYNC_SERVICE_NAMES | is not a map
            --service-names={shop: cart}               | ALLOCSYNC_SERVICE_NAMES | is not a list
            --service-names={Shop: []}                 | ALLOCSYNC_SERVICE_NAMES | is not the name of a namespace
            --service-names={shop: [a b]}              | ALLOCSYNC_SERVICE_NAMES | is not a name
            --service-names={shop: [$(label.app)]}     | ALLOCSYNC_SERVICE_NAMES | takes only the variables
            --default-identity=Consul                  | ALLOCSYNC_DEFAULT_IDENTITY | is not the name of a ServiceAccount
            --default-identity=consul                  | ALLOCSYNC_DEFAULT_IDENTITY | needs ALLOCSYNC_AUTH_METHOD
            """)
    void aBadPolicyNamesItsSettingAndTheCause(String flag, String setting, String cause) {
        assertThatThrownBy(() -> {
                    given(flag).policy();
                    given(flag).defaultIdentity();
                })
                .isInstanceOf(BadSetting.class)
                .hasMessageStartingWith(setting)
                .hasMessageContaining(cause);
    }

    @Test
    void aWordThatIsMeantToEndTheDrainStartsNone() {
        assertThat(given("--maintenance=moving").policy().maintenance()).isEqualTo("moving");
        assertThatThrownBy(() -> given("--maintenance=False").policy())
                .hasMessageContainingAll("maintenance", "leave it empty");
    }

    private static Settings given(String... flags) {
        CommandSpec command = CommandSpec.create();
        EnumSet.allOf(Setting.class).forEach(setting -> command.addOption(setting.option()));
        new CommandLine(command).parseArgs(flags);
        return new Settings(command);
    }
}
