package dev.allocsync.cli.run;

import static java.util.Objects.requireNonNull;

import dev.allocsync.cli.kubernetes.Kubernetes;
import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.cli.settings.Setting;
import dev.allocsync.cli.settings.Settings;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.model.Text;
import dev.allocsync.threads.Backoff;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.jvm.JvmThreadMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** Starts the operator, and ends the process in time. */
@Command(
        name = "run",
        description = "Keeps Consul equal to the ConsulWorkload resources, until stopped.",
        footer =
                "%nConsul is found through CONSUL_HTTP_ADDR and the other variables of its CLI, Kubernetes through KUBECONFIG.")
public final class RunCommand implements Callable<Integer> {
    @Spec
    private @Nullable CommandSpec command;

    private volatile @Nullable Replica replica;
    private volatile boolean ready;

    /** Those that it takes as flags. */
    public static Set<Setting> settings() {
        return EnumSet.allOf(Setting.class);
    }

    @Override
    public Integer call() throws InterruptedException {
        Settings given = new Settings(requireNonNull(command));
        RunSettings settings = RunSettings.of(given);
        given.logFormat().install(given.logLevel());
        PrometheusMeterRegistry meters = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
        new JvmMemoryMetrics().bindTo(meters);
        new JvmThreadMetrics().bindTo(meters);
        ConsulClient consul = BadSetting.unless(
                () -> new ConsulClient(settings.consul(), settings.requestTimeout(), meters, this::mayWrite));
        KubernetesClient kubernetes = Kubernetes.connect();
        HttpEndpoints.start(
                settings.httpAddress(), () -> Optional.ofNullable(replica).flatMap(Replica::hang), () -> ready, meters);
        Thread.setDefaultUncaughtExceptionHandler(
                (thread, fault) -> Exit.abort("Thread " + thread.getName() + " died", fault));
        Exit.onSignal(
                settings.shutdownWait(), wait -> Optional.ofNullable(replica).ifPresent(running -> running.stop(wait)));
        try {
            Reached cluster = awaitCluster(kubernetes, settings);
            Replica wired =
                    new Replica(settings.watching(cluster.access().open()), cluster.id(), kubernetes, consul, meters);
            replica = wired;
            wired.fillCaches();
            ready = true;
            cluster.access()
                    .whenOneOpens(
                            kubernetes,
                            settings.syncInterval(),
                            name -> Exit.restart(
                                    "The namespace " + name + " can now be listed",
                                    settings.shutdownWait(),
                                    wired::stop));
            wired.campaign();
        } catch (RuntimeException fault) {
            Exit.abort("Cannot start", fault);
        }
        new CountDownLatch(1).await();
        return 0;
    }

    private boolean mayWrite() {
        Replica running = replica;
        return running != null && running.mayWrite();
    }

    private record Reached(String id, NamespaceAccess access) {}

    /** Waits until workloads can be listed. */
    private static Reached awaitCluster(KubernetesClient kubernetes, RunSettings settings) throws InterruptedException {
        for (int failures = 1; ; failures++) {
            try {
                NamespaceAccess access = NamespaceAccess.of(kubernetes, settings.namespaces());
                return new Reached(settings.clusterId().orElseGet(() -> Kubernetes.clusterIdOf(kubernetes)), access);
            } catch (KubernetesClientException failure) {
                if (Backoff.isWorthLogging(failures)) {
                    LoggerFactory.getLogger(RunCommand.class)
                            .warn(
                                    "Waiting for Kubernetes at {}: {}",
                                    kubernetes.getMasterUrl(),
                                    failure.getCode() == 404
                                            ? "the CRD consulworkloads.allocsync.dev is not installed"
                                            : Text.causeOf(failure));
                }
                Thread.sleep(Backoff.after(failures, Duration.ofSeconds(5)).toMillis());
            }
        }
    }
}
