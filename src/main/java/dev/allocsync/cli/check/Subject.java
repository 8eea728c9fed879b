package dev.allocsync.cli.check;

import com.google.common.base.Strings;
import com.google.common.collect.ImmutableSortedSet;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.allocsync.cli.kubernetes.OperatorDeployment;
import dev.allocsync.cli.run.RunSettings;
import dev.allocsync.cli.settings.BadSetting;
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
 * @param isAddressTrusted false if only the Deployment names Consul's address
 * @param origin says where the settings come from
 */
record Subject(
        Settings settings,
        @Nullable OperatorDeployment deployment,
        ConsulSettings consul,
        Set<String> unknown,
        boolean isAddressTrusted,
        Finding origin) {
    private static final String ADDRESS = "CONSUL_HTTP_ADDR";
    private static final Set<String> OF_EACH_POD =
            Set.of(Setting.NODE_NAME.variable(), Setting.SELF_ADDRESS.variable());

    static Subject given(Settings settings) {
        return new Subject(
                settings,
                null,
                settings.consul(),
                Set.of(),
                true,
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
        Settings settings = new Settings(command, variables);
        Set<String> unknown = ImmutableSortedSet.copyOf(Sets.difference(deployed.unknown(), variables.keySet()));
        return new Subject(
                settings,
                deployment,
                new Settings(command, withOwnToken).consul(),
                unknown,
                hasOwnAddress,
                deployed.missing().isEmpty()
                        ? judge("from " + deployment, settings, unknown)
                        : Finding.failed("from " + deployment + ", whose Pods cannot start")
                                .withCures(deployed.missing().stream().map(secret -> "Create " + secret)));
    }

    private static Finding judge(String origin, Settings settings, Set<String> unknown) {
        List<String> hidden = unknown.stream()
                .filter(name -> name.startsWith("ALLOCSYNC_") && !OF_EACH_POD.contains(name))
                .toList();
        if (!hidden.isEmpty()) {
            return Finding.warning(
                    origin + ", but only its Pods know " + String.join(", ", hidden),
                    "Set those variables here, or run helm test");
        }
        try {
            RunSettings.verify(settings);
            return Finding.ok(origin);
        } catch (BadSetting bad) {
            return Finding.failed(origin + ", whose Pods cannot start", "Mend " + bad.getMessage());
        }
    }

    /** Whoever wrote the Deployment can read the Secrets of its namespace anyway, and must not get those of another. */
    boolean maySendSecretsOf(String namespace) {
        return isAddressTrusted || deployment == null || deployment.namespace().equals(namespace);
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
