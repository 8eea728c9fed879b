package dev.allocsync.cli.check;

import com.google.common.base.Strings;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.allocsync.cli.kubernetes.OperatorDeployment;
import dev.allocsync.cli.settings.Setting;
import dev.allocsync.cli.settings.Settings;
import dev.allocsync.consul.ConsulSettings;
import dev.allocsync.consul.Spread;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;

/**
 * The install that is checked.
 *
 * @param settings its own, with its token if that is known
 * @param deployment null if the settings were given alone
 * @param consul how to reach Consul from here, under the user's token if one may be sent there, else under the operator's
 * @param unknown the names of the Deployment's variables whose values cannot be had here
 * @param origin says where the settings come from
 */
record Subject(
        Settings settings,
        @Nullable OperatorDeployment deployment,
        ConsulSettings consul,
        Set<String> unknown,
        Finding origin) {
    private static final String ADDRESS = "CONSUL_HTTP_ADDR";

    static Subject given(Settings settings) {
        return new Subject(
                settings,
                null,
                settings.consul(),
                Set.of(),
                Finding.ok("from the flags and variables, since this account sees no Deployment of the operator"));
    }

    /**
     * Flags and variables win over the Deployment, but for the token, since an administrator's would hide what the
     * operator's lacks. Whoever may create a Deployment chooses its address, so the user's credentials never go there.
     */
    static Subject deployed(CommandSpec command, KubernetesClient client, OperatorDeployment deployment)
            throws IOException {
        DeployedVariables deployed = new DeployedVariables(client, deployment);
        boolean hasOwnAddress = !Strings.nullToEmpty(System.getenv(ADDRESS)).isBlank();
        Map<String, String> own = Maps.filterEntries(
                System.getenv(),
                variable -> !variable.getValue().isBlank()
                        && (hasOwnAddress || !variable.getKey().startsWith("CONSUL_")));
        Set<String> tokens = Set.of(DeployedVariables.TOKEN, DeployedVariables.TOKEN_FILE);
        Map<String, String> variables = new HashMap<>(deployed.values());
        if (hasOwnAddress) {
            variables.keySet().removeAll(Set.of("CONSUL_HTTP_SSL", "CONSUL_HTTP_SSL_VERIFY"));
        }
        variables.putAll(Maps.filterKeys(own, name -> !tokens.contains(name)));
        Map<String, String> withOwnToken = new HashMap<>(variables);
        withOwnToken.putAll(own);
        return new Subject(
                new Settings(command, variables),
                deployment,
                new Settings(command, withOwnToken).consul(),
                Set.copyOf(Sets.difference(deployed.unknown(), variables.keySet())),
                deployed.missing().isEmpty()
                        ? Finding.ok("from " + deployment)
                        : Finding.failed("from " + deployment + ", whose Pods cannot start")
                                .withCures(deployed.missing().stream().map(secret -> "Create " + secret)));
    }

    boolean hasAddress() {
        return !unknown.contains(ADDRESS);
    }

    boolean hasUnknownToken() {
        return unknown.contains(DeployedVariables.TOKEN) || unknown.contains(DeployedVariables.TOKEN_FILE);
    }

    /** @param hasSpread whether Consul records that the install may spread, whatever its setting says today */
    Policy policy(Optional<String> clusterId, boolean hasSpread) {
        return new Policy(
                settings.mode(),
                clusterId,
                hasSpread || settings.spread() == Spread.TRUE,
                settings.selfAddress().isPresent() || unknown.contains(Setting.SELF_ADDRESS.variable()),
                settings.peers().listed());
    }

    /** The operator's own method, and that of identities. */
    List<String> authMethods() {
        return Stream.concat(settings.loginMethod().stream(), settings.authMethod().stream())
                .distinct()
                .toList();
    }
}
