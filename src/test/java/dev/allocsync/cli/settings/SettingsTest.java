package dev.allocsync.cli.settings;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.api.ServiceRef;
import dev.allocsync.controller.annotations.SyncOptions;
import java.util.EnumSet;
import java.util.Set;
import org.junit.jupiter.api.Test;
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

    private static Settings given(String... flags) {
        CommandSpec command = CommandSpec.create();
        EnumSet.allOf(Setting.class).forEach(setting -> command.addOption(setting.option()));
        new CommandLine(command).parseArgs(flags);
        return new Settings(command);
    }
}
