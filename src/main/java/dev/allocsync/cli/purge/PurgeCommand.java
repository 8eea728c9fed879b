package dev.allocsync.cli.purge;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Suppliers;
import dev.allocsync.cli.kubernetes.Kubernetes;
import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.cli.settings.Mode;
import dev.allocsync.cli.settings.Setting;
import dev.allocsync.cli.settings.Settings;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.NodeRecords;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.Spread;
import dev.allocsync.identity.TokenSecrets;
import dev.allocsync.model.GoDuration;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** Turns flags and settings into a purge. */
@Command(
        name = "purge",
        description = "Lists, then removes, what an install owns in Consul, and releases the finalizers.",
        footer =
                "%nGive it the install's settings as variables. The flags --mode and --cluster-id name an old mode or a cluster"
                        + " that is gone: with either, only Consul is changed. Exits with 1 if anything is left.")
public final class PurgeCommand implements Callable<Integer> {
    @Spec
    private @Nullable CommandSpec command;

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NAME",
            description = "Take only what belongs to this namespace.")
    private @Nullable String namespace;

    @Option(names = "--orphans", description = "Take only instances whose workload does not exist or is not watched.")
    private boolean orphans;

    @Option(names = "--dry-run", description = "List, and change nothing.")
    private boolean dryRun;

    @Option(
            names = {"-y", "--yes"},
            description = "Do not ask.")
    private boolean yes;

    /** Why saved tokens could not be looked for. */
    private Optional<String> tokensLeft = Optional.empty();

    /** Those that it takes as flags. */
    public static Set<Setting> settings() {
        return EnumSet.of(
                Setting.MODE,
                Setting.AGENT_PORT,
                Setting.CLUSTER_ID,
                Setting.NAMESPACES,
                Setting.CONSUL_NAMESPACE,
                Setting.CONSUL_PARTITION,
                Setting.REQUEST_TIMEOUT,
                Setting.PEER_TIMEOUT,
                Setting.AUTH_METHOD,
                Setting.LOGIN_METHOD,
                Setting.LOGIN_TOKEN_FILE,
                Setting.LOGIN_DATACENTER,
                Setting.HOME_NAMESPACE);
    }

    @Override
    public Integer call() throws IOException {
        Settings settings = new Settings(spec());
        Optional<String> only = Optional.ofNullable(namespace).map(Settings::namespaceArgument);
        Mode mode = settings.mode();
        PurgeDialogue dialogue = new PurgeDialogue(out(), spec().commandLine().getErr(), consent());
        Supplier<KubernetesClient> kubernetes = Suppliers.memoize(Kubernetes::connect);
        try (PurgeSession session = new PurgeSession(settings, !dryRun)) {
            String clusterId = settings.clusterId().orElseGet(() -> Kubernetes.clusterIdOf(kubernetes.get()));
            ConsulClient consul = session.open(clusterId);
            if (extent() == Selection.Extent.CONSUL_ONLY) {
                LiveInstall.refuse(mode, clusterId, isGiven(Setting.CLUSTER_ID), settings.homeNamespace(), kubernetes);
            }
            Registry registry = mode.open(consul, clusterId, Spread.AUTO, settings.agentPort(), () -> false);
            Optional<String> refusal = mode.hasCatalogNodes()
                    ? refusal(registry.records(), clusterId, settings, kubernetes)
                    : Optional.empty();
            if (refusal.isPresent()) {
                return dialogue.fail("Nothing is purged: " + refusal.get());
            }
            Selection selection = new Selection(clusterId, settings.namespaces(), only, extent());
            out().printf(
                            "Cluster %s in %s mode, at %s%n",
                            clusterId,
                            mode.name().toLowerCase(Locale.ROOT),
                            settings.consul().address());
            if (extent() != Selection.Extent.CONSUL_ONLY) {
                out().println("Workloads of Kubernetes at " + kubernetes.get().getMasterUrl());
            }
            // An old mode under today's id gives way to agent mode, whose agent may be any of the members.
            boolean sparesAgents =
                    mode.hasCatalogNodes() && extent() == Selection.Extent.CONSUL_ONLY && !isGiven(Setting.CLUSTER_ID);
            int exit = dialogue.hold(new Purge(
                    selection,
                    consul,
                    new PurgedLocations(registry, consul, sparesAgents),
                    new Finalizers(kubernetes),
                    secrets(settings, kubernetes, clusterId)));
            return tokensLeft.map(dialogue::fail).orElse(exit);
        } catch (ConsulFailure failure) {
            return dialogue.fail("Purge stopped: " + failure.getMessage());
        } catch (KubernetesClientException failure) {
            return dialogue.fail("Purge stopped, as Kubernetes cannot be read: " + Text.causeOf(failure)
                    + ". For a cluster that is gone, give --cluster-id");
        }
    }

    /** Says why, if the instances under the id are those of another install that owns it or still runs. */
    private Optional<String> refusal(
            NodeRecords records, String clusterId, Settings settings, Supplier<KubernetesClient> kubernetes)
            throws ConsulFailure {
        String id = "the cluster id " + Text.quote(clusterId);
        Duration wait = settings.duration(Setting.PEER_TIMEOUT, "1s", "8760h");
        FirstNode node = records.read(clusterId);
        if (LiveInstall.isOwnedByAnother(node.owner(), clusterId, settings.homeNamespace(), kubernetes)) {
            return Optional.of("another install owns " + id
                    + ", so the instances under it are not this one's. Give this install its own ALLOCSYNC_CLUSTER_ID");
        }
        boolean isAnothers = (isGiven(Setting.CLUSTER_ID) && !orphans)
                || LiveInstall.mayBeOwnedElsewhere(node.owner(), clusterId, settings.homeNamespace(), kubernetes);
        // A question is a write, which a dry run does not make.
        if (!isAnothers || dryRun || !node.takesQuestions()) {
            return Optional.empty();
        }
        out().printf("Asking whether an operator with %s runs, for up to %s%n", id, GoDuration.format(wait));
        return LiveInstall.answers(records, clusterId, wait)
                ? Optional.of("an operator with " + id + " has answered through Consul. Stop it first")
                : Optional.empty();
    }

    /** The tokens of an old mode are still in use. Those of an old cluster id are not, but its cluster may be gone. */
    private Optional<TokenSecrets> secrets(Settings settings, Supplier<KubernetesClient> kubernetes, String clusterId) {
        boolean oldId = isGiven(Setting.CLUSTER_ID);
        boolean hasLogins =
                settings.authMethod().isPresent() || settings.loginMethod().isPresent();
        if (extent() == Selection.Extent.CONSUL_ONLY && !(oldId && hasLogins)) {
            return Optional.empty();
        }
        try {
            KubernetesClient client = kubernetes.get();
            TokenSecrets secrets =
                    new TokenSecrets(client, Kubernetes.homeOf(client, settings.homeNamespace()), clusterId);
            // After an uninstall the purge may lack the install's auth methods.
            boolean areNeeded = (hasLogins && !oldId) || !secrets.all().isEmpty();
            return areNeeded ? Optional.of(secrets) : Optional.empty();
        } catch (BadSetting | KubernetesClientException unreadable) {
            if (hasLogins && !oldId) {
                throw unreadable;
            }
            if (hasLogins) {
                tokensLeft = Optional.of(
                        "No token is logged out, as the Secrets cannot be read: " + Text.causeOf(unreadable));
            }
            return Optional.empty();
        }
    }

    private Selection.Extent extent() {
        if (orphans) {
            return Selection.Extent.ORPHANS;
        }
        boolean namesOldInstall = isGiven(Setting.MODE) || isGiven(Setting.CLUSTER_ID);
        return namesOldInstall ? Selection.Extent.CONSUL_ONLY : Selection.Extent.INSTALL;
    }

    private boolean isGiven(Setting setting) {
        return spec().findOption(setting.flag()).getValue() != null;
    }

    private PurgeDialogue.Consent consent() {
        if (dryRun) {
            return PurgeDialogue.Consent.DRY_RUN;
        }
        return yes ? PurgeDialogue.Consent.GIVEN : PurgeDialogue.Consent.ASK;
    }

    private PrintWriter out() {
        return spec().commandLine().getOut();
    }

    private CommandSpec spec() {
        return requireNonNull(command);
    }
}
