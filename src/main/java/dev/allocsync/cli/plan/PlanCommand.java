package dev.allocsync.cli.plan;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Suppliers;
import dev.allocsync.cli.files.InputFile;
import dev.allocsync.cli.files.JsonWriter;
import dev.allocsync.cli.files.OutputFormat;
import dev.allocsync.cli.kubernetes.Kubernetes;
import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.cli.settings.Setting;
import dev.allocsync.cli.settings.Settings;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.model.IdentityRule;
import dev.allocsync.model.Install;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "plan",
        description = "Validates manifests, and prints what they would register. It writes nothing.",
        footer = "%nExits with 0 if the manifests are valid, 1 if not, and 2 if it could not tell.")
public final class PlanCommand implements Callable<Integer> {
    /** Only the instances' IDs depend on it. */
    private static final String NO_CLUSTER = "unknown";

    @Spec
    private @Nullable CommandSpec command;

    @Option(
            names = {"-f", "--filename"},
            required = true,
            arity = "1..*",
            paramLabel = "PATH",
            description = "Files, folders, or - for standard input.")
    private List<String> paths = new ArrayList<>();

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NAME",
            description = "For workloads that name none. Default: default.")
    private String namespace = "default";

    @Mixin
    private OutputFormat output = new OutputFormat();

    @Option(names = "--live", description = "Print what would be added, changed and removed in Consul.")
    private boolean live;

    @Option(
            names = "--prune",
            description = "With --live: count as deleted the workloads of the files' namespaces that the files lack.")
    private boolean prune;

    /** Those that it takes as flags. */
    public static Set<Setting> settings() {
        Set<Setting> settings = EnumSet.of(
                Setting.MODE,
                Setting.CLUSTER_ID,
                Setting.FEATURES,
                Setting.CHECK_TARGETS,
                Setting.MAINTENANCE,
                Setting.AUTH_METHOD,
                Setting.REQUIRE_IDENTITY,
                Setting.DEFAULT_IDENTITY,
                Setting.DEFAULT_TAGS,
                Setting.DEFAULT_META,
                Setting.SERVICE_NAMES,
                Setting.CONSUL_NAMESPACE,
                Setting.CONSUL_PARTITION,
                Setting.REQUEST_TIMEOUT);
        settings.addAll(EnumSet.range(Setting.SERVICE_PREFIX, Setting.SYNC_INGRESS_ADDRESSES));
        return settings;
    }

    @Override
    public Integer call() throws IOException {
        boolean isJson = output.isJson();
        if (prune && !live) {
            throw new BadSetting("--prune: works only with --live");
        }
        Settings.namespaceArgument(namespace);
        List<InputFile> sources = paths.stream()
                .distinct()
                .flatMap(path -> InputFile.named(path).stream())
                .toList();
        Settings settings = new Settings(requireNonNull(command));
        Report report = live
                ? compare(settings, sources)
                : read(settings, settings.clusterId().orElse(NO_CLUSTER), sources)
                        .report(null);
        PrintWriter out = command.commandLine().getOut();
        PrintWriter err = command.commandLine().getErr();
        if (isJson) {
            out.print(JsonWriter.write(report));
        } else {
            report.warnings().forEach(warning -> err.println("warning: " + warning));
            report.errors().forEach(error -> err.println("error: " + error));
            out.print(ReportText.of(report));
        }
        out.flush();
        return report.valid() ? 0 : 1;
    }

    private Preview read(Settings settings, String clusterId, List<InputFile> sources) {
        IdentityRule identities = new IdentityRule(
                settings.authMethod().isPresent(),
                settings.defaultIdentity().isEmpty() && settings.isOn(Setting.REQUIRE_IDENTITY));
        Preview preview = new Preview(installOf(settings, clusterId), identities, namespace, settings.syncOptions());
        sources.forEach(preview::read);
        return preview;
    }

    private static Install installOf(Settings settings, String clusterId) {
        return new Install(clusterId, settings.checkTargets(), settings.features(), settings.policy());
    }

    private Report compare(Settings settings, List<InputFile> sources) throws IOException {
        Supplier<KubernetesClient> kubernetes = Suppliers.memoize(Kubernetes::connect);
        String clusterId = settings.clusterId().orElseGet(() -> clusterIdOf(kubernetes));
        Install install = installOf(settings, clusterId);
        try (ConsulClient consul = settings.reader(settings.consul());
                ClusterSources cluster = new ClusterSources(kubernetes, install)) {
            Preview preview = read(settings, clusterId, sources);
            Live consulNow =
                    new Live(install, settings.mode().open(consul, clusterId).peek(), cluster, prune);
            Report report = preview.report(consulNow);
            for (String service : consulNow.unseenServices()) {
                if (!consul.mayRead(service)) {
                    throw new BadSetting("--live: Consul hides instances from this token; it needs the rule "
                            + ConsulFailure.rule("service", service, "read"));
                }
            }
            List<Diagnostic> warnings =
                    new ArrayList<>(DoubleListings.warnings(report, consulNow.differences(), consul));
            if (consulNow.isEmpty()) {
                warnings.add(
                        Diagnostic.general(
                                "Consul shows nothing of the cluster id " + Text.quote(clusterId)
                                        + "; unless the install is new, check --cluster-id, --mode and the token's right to read the node"));
            }
            return report.withWarnings(warnings);
        } catch (ConsulFailure failure) {
            throw new BadSetting("--live: " + failure.getMessage());
        } catch (KubernetesClientException failure) {
            throw new BadSetting(
                    "--live: a workload that does not list its allocations needs the cluster of KUBECONFIG: "
                            + Text.causeOf(failure));
        }
    }

    private static String clusterIdOf(Supplier<KubernetesClient> kubernetes) {
        try {
            return Kubernetes.clusterIdOf(kubernetes.get());
        } catch (KubernetesClientException | BadSetting failure) {
            throw new BadSetting(
                    Setting.CLUSTER_ID,
                    "is required with --live, unless the cluster can be asked: " + Text.causeOf(failure));
        }
    }
}
