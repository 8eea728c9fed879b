package dev.allocsync.cli.status;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.cli.files.OutputFormat;
import dev.allocsync.cli.kubernetes.ClusterOptions;
import dev.allocsync.cli.kubernetes.Kubernetes;
import dev.allocsync.cli.kubernetes.Operators;
import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.cli.settings.Setting;
import dev.allocsync.cli.settings.Settings;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulSettings;
import dev.allocsync.consul.ListedInstance;
import dev.allocsync.controller.annotations.AnnotationParser;
import dev.allocsync.controller.annotations.OwnedWorkloads;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Install;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.time.Instant;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Ansi;
import picocli.CommandLine.Mixin;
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

    @Mixin
    private OutputFormat output = new OutputFormat();

    @Mixin
    private ClusterOptions clusterOptions = new ClusterOptions();

    @Option(
            names = {"-l", "--selector"},
            paramLabel = "LABELS",
            description = "Only the workloads and annotated Services with these labels, as in kubectl.")
    private @Nullable String selector;

    @Option(
            names = {"-w", "--watch"},
            description = "Go on, and print it again whenever it changes.")
    private boolean watch;

    @Option(
            names = "--service",
            paramLabel = "NAME",
            description = "Show every instance of this name in Consul, whoever registered it. It needs no kubeconfig.")
    private @Nullable String service;

    @Option(
            names = "--probe",
            description = "With --service: try each instance that consumers get by TCP, within the check targets.")
    private boolean probe;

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
    public Integer call() throws IOException, InterruptedException {
        boolean isJson = output.isJson();
        Settings settings = new Settings(requireNonNull(command));
        Screen.Reader reader = service == null ? workloadsReader(settings) : serviceReader(service, settings);
        Screen screen =
                new Screen(command.commandLine().getOut(), command.commandLine().getErr(), isJson, warnings);
        return (watch ? screen.watch(reader) : screen.show(reader)) ? 0 : 1;
    }

    private Screen.Reader serviceReader(String wanted, Settings settings) {
        if (name != null || namespace != null || everywhere || selector != null) {
            throw new BadSetting("--service: shows a name in all of Consul, so it takes no workload, -n, -A or -l");
        }
        if (!wanted.matches("\\P{Cc}{1,255}") || wanted.isBlank() || wanted.matches("[.]+")) {
            throw new BadSetting("--service: " + Text.quote(wanted) + " is not the name of a service");
        }
        ServiceStatus status =
                new ServiceStatus(wanted, settings, probe ? new TcpTrial(settings.checkTargets()) : null);
        return () -> {
            ServiceReport whole = status.read(warnings::add);
            ServiceReport shown = failingOnly ? whole.failing() : whole;
            return new Screen.Reading(
                    shown,
                    table().of(shown),
                    (whole.instances().isEmpty() ? "Consul has no instance of " : "Nothing fails in the service ")
                            + Text.quote(wanted),
                    whole.allFine());
        };
    }

    private Screen.Reader workloadsReader(Settings settings) {
        if (probe) {
            throw new BadSetting("--probe: works only with --service");
        }
        if (name != null && !name.matches("[a-z0-9][a-z0-9.-]{0,252}")) {
            throw new BadSetting(Text.quote(name) + " is not the name of a workload; give its namespace with -n");
        }
        Optional<String> given = Optional.ofNullable(namespace).map(Settings::namespaceArgument);
        KubernetesClient kubernetes = clusterOptions.connect();
        String scope = everywhere ? "" : Kubernetes.homeOf(kubernetes, given);
        String where = (everywhere ? "any namespace" : "the namespace " + scope)
                + (selector == null ? "" : " with these labels");
        return () -> {
            StatusReport whole;
            try {
                whole = read(kubernetes, scope, settings);
            } catch (KubernetesClientException failure) {
                throw new BadSetting((selector != null && failure.getCode() == 400
                                ? "--selector: "
                                : "Cannot list the workloads at " + kubernetes.getMasterUrl() + ": ")
                        + causeOf(failure));
            }
            boolean isEmpty =
                    whole.workloads().isEmpty() && whole.refusedServices().isEmpty();
            if (isEmpty && name != null) {
                throw new BadSetting("There is no workload " + Text.quote(name) + " in " + where);
            }
            StatusReport shown = failingOnly ? whole.failing() : whole;
            return new Screen.Reading(
                    shown,
                    table().of(shown),
                    (isEmpty ? "There is no workload in " : "Nothing fails in ") + where,
                    whole.allFine());
        };
    }

    private StatusTable table() {
        return new StatusTable(everywhere, Ansi.AUTO.enabled(), Instant.now());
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
        Predicate<WorkloadKey> isWorkloadSelected =
                selector == null ? key -> true : cluster.workloadsLabelled(selector)::contains;
        Predicate<WorkloadKey> isServiceSelected =
                selector == null ? key -> true : cluster.servicesLabelled(selector)::contains;
        List<WorkloadView> workloads = resources.stream()
                .filter(one -> isWorkloadSelected.test(WorkloadKey.of(one))
                        || (OwnedWorkloads.isOwned(one) && isServiceSelected.test(WorkloadKey.of(one))))
                .map(one -> new WorkloadView(
                        one, spec -> cluster.podsOf(one.getMetadata().getNamespace(), spec), cluster::drainOf))
                .toList();
        List<StatusReport.RefusedService> refused = features.isEmpty() || features.contains(Feature.ANNOTATIONS)
                ? new RefusedServices(cluster, new AnnotationParser(install, settings.syncOptions()), warnings::add)
                        .find(name, resources, !features.isEmpty()).stream()
                                .filter(one -> isServiceSelected.test(new WorkloadKey(one.namespace(), one.name())))
                                .toList()
                : List.of();
        try (ConsulClient consul = settings.reader(connection)) {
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

    private static String causeOf(KubernetesClientException failure) {
        if (failure.getCode() == 404) {
            return "the cluster has no ConsulWorkload CRD, so allocsync is not installed there";
        }
        return failure.getStatus() == null || failure.getStatus().getMessage() == null
                ? Text.causeOf(failure)
                : failure.getStatus().getMessage();
    }
}
