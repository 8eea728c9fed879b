package dev.allocsync.cli.status;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.cli.files.JsonWriter;
import dev.allocsync.cli.kubernetes.Kubernetes;
import dev.allocsync.cli.kubernetes.Operators;
import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.cli.settings.Setting;
import dev.allocsync.cli.settings.Settings;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulSettings;
import dev.allocsync.consul.ListedInstance;
import dev.allocsync.controller.annotations.AnnotationParser;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Install;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.io.IOException;
import java.io.PrintWriter;
import java.time.Instant;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Ansi;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "status",
        description =
                "Shows which instances fail, why and since when, and which Pods are not registered. It writes nothing.",
        footer =
                "%nIt needs a kubeconfig, and reads Consul if CONSUL_HTTP_ADDR leads there; the install's settings are optional."
                        + " Exits with 0 if an operator leads and all is Ready and healthy, 1 if not, and 2 if it could not tell.")
public final class StatusCommand implements Callable<Integer> {
    @Spec
    private @Nullable CommandSpec command;

    @Parameters(arity = "0..1", paramLabel = "NAME", description = "One workload or annotated Service. Default: all.")
    private @Nullable String name;

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NAME",
            description = "Default: that of the kubeconfig's context.")
    private @Nullable String namespace;

    @Option(
            names = {"-A", "--all-namespaces"},
            description = "Look in every namespace.")
    private boolean everywhere;

    @Option(names = "--failing", description = "Leave out what passes.")
    private boolean failingOnly;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            description = "text or json. Default: text.")
    private String format = "text";

    @Option(names = "--kubeconfig", paramLabel = "FILE", description = "Default: KUBECONFIG, else ~/.kube/config.")
    private @Nullable String kubeconfig;

    @Option(
            names = "--context",
            paramLabel = "NAME",
            description = "The kubeconfig's context. Default: its current one.")
    private @Nullable String context;

    private final Set<String> warnings = new LinkedHashSet<>();

    /** Those that it takes as flags. */
    public static Set<Setting> settings() {
        return EnumSet.of(
                Setting.CLUSTER_ID,
                Setting.HOME_NAMESPACE,
                Setting.LEADER_ELECTION,
                Setting.FEATURES,
                Setting.CHECK_TARGETS,
                Setting.SYNC_BY_DEFAULT,
                Setting.CONSUL_NAMESPACE,
                Setting.CONSUL_PARTITION,
                Setting.REQUEST_TIMEOUT);
    }

    @Override
    public Integer call() throws IOException {
        if (!Set.of("text", "json").contains(format)) {
            throw new BadSetting("--output: " + Text.quote(format) + " is not one of text, json");
        }
        if (name != null && !name.matches("[a-z0-9][a-z0-9.-]{0,252}")) {
            throw new BadSetting(Text.quote(name) + " is not the name of a workload; give its namespace with -n");
        }
        Optional<String> given = Optional.ofNullable(namespace).map(Settings::namespaceArgument);
        KubernetesClient kubernetes = Kubernetes.connect(kubeconfig, context);
        String scope = everywhere ? "" : Kubernetes.homeOf(kubernetes, given);
        String where = everywhere ? "any namespace" : "the namespace " + scope;
        StatusReport whole;
        try {
            whole = read(kubernetes, scope, new Settings(requireNonNull(command)));
        } catch (KubernetesClientException failure) {
            throw new BadSetting("Cannot list the workloads at " + kubernetes.getMasterUrl() + ": " + causeOf(failure));
        }
        boolean isEmpty = whole.workloads().isEmpty() && whole.refusedServices().isEmpty();
        if (isEmpty && name != null) {
            printWarnings();
            throw new BadSetting("There is no workload " + Text.quote(name) + " in " + where);
        }
        print(
                failingOnly ? whole.failing() : whole,
                (isEmpty ? "There is no workload in " : "Nothing fails in ") + where);
        return whole.allFine() ? 0 : 1;
    }

    private StatusReport read(KubernetesClient kubernetes, String scope, Settings settings) throws IOException {
        ClusterReader cluster = new ClusterReader(kubernetes, scope, warnings::add);
        Set<Feature> features = settings.features();
        // Of what the user does not say of the install, it assumes what refuses least.
        Install install = Install.of(
                "unknown",
                settings.checkTargets().isExplicit() ? settings.checkTargets() : CheckTargets.parse("0.0.0.0/0,::/0"),
                EnumSet.allOf(Feature.class));
        ConsulSettings connection = settings.consul();
        List<ConsulWorkload> resources = cluster.workloads(name);
        List<WorkloadView> workloads = resources.stream()
                .map(one -> new WorkloadView(one, cluster.podsOf(one)))
                .toList();
        List<StatusReport.RefusedService> refused = features.isEmpty() || features.contains(Feature.ANNOTATIONS)
                ? new RefusedServices(cluster, new AnnotationParser(install, settings.syncOptions()), warnings::add)
                        .find(name, resources, !features.isEmpty())
                : List.of();
        try (ConsulClient consul = BadSetting.unless(() ->
                new ConsulClient(connection, settings.requestTimeout(), new CompositeMeterRegistry(), () -> false))) {
            Map<WorkloadKey, List<ListedInstance>> listed = new ConsulReader(
                            consul, connection.address(), warnings::add)
                    .instancesOf(workloads, settings.clusterId(), cluster::runs);
            Set<String> namespaces = workloads.isEmpty()
                    ? Set.of(scope)
                    : workloads.stream().map(one -> one.key().namespace()).collect(toSet());
            return new StatusReport(
                    workloads.stream()
                            .map(one -> one.report(install, listed.get(one.key())))
                            .toList(),
                    refused,
                    new MissingLeaders(
                                    new Operators(kubernetes, settings.homeNamespace()),
                                    consul,
                                    settings,
                                    warnings::add)
                            .find(namespaces, listed));
        }
    }

    private void print(StatusReport report, String ifNothing) throws IOException {
        PrintWriter out = requireNonNull(command).commandLine().getOut();
        String text = format.equals("json")
                ? JsonWriter.write(report)
                : new StatusTable(everywhere, Ansi.AUTO.enabled(), Instant.now()).of(report);
        out.print(text.isEmpty() ? ifNothing + "\n" : text);
        out.flush();
        printWarnings();
    }

    /** They come last, where a long table cannot push them off the screen. */
    private void printWarnings() {
        warnings.forEach(
                warning -> requireNonNull(command).commandLine().getErr().println("warning: " + Text.oneLine(warning)));
    }

    private static String causeOf(KubernetesClientException failure) {
        if (failure.getCode() == 404) {
            return "the cluster has no ConsulWorkload CRD, so allocsync is not installed there";
        }
        return failure.getStatus() == null || failure.getStatus().getMessage() == null
                ? Text.causeOf(failure)
                : failure.getStatus().getMessage();
    }
}
