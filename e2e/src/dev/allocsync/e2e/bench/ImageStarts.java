package dev.allocsync.e2e.bench;

import com.google.common.base.Stopwatch;
import com.google.common.math.Quantiles;
import dev.allocsync.e2e.rig.Child;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.Image;
import dev.allocsync.e2e.rig.PodProcess;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Shell;
import dev.allocsync.e2e.rig.Waiting;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Times the chart's Pod in the image that the argument names, from its start to Ready, with and without the class-data archive. */
public final class ImageStarts {
    private static final int ROUNDS = 7;

    private record Start(Duration elapsed, Duration cpu) {}

    private ImageStarts() {}

    public static void main(String[] args) {
        Image image = new Image(args[0]);
        try (Cluster cluster = Cluster.start();
                Consul consul = Consul.start()) {
            new Shell(cluster)
                    .run(
                            "helm install allocsync helm/allocsync --set image.repository=any,consul.address=%s,httpPort=%d"
                                    .formatted(consul.url(), Ports.free()));
            Pod archived = PodProcess.podOf(cluster, "default", "allocsync");
            Pod plain = PodProcess.podOf(cluster, "default", "allocsync");
            plain.getSpec().getContainers().get(0).getEnv().add(new EnvVar("JDK_JAVA_OPTIONS", "", null));
            List<Start> with = new ArrayList<>();
            List<Start> without = new ArrayList<>();
            for (int round = 0; round < ROUNDS; round++) {
                with.add(start(cluster, archived, image));
                without.add(start(cluster, plain, image));
            }
            print("with the archive", with);
            print("without it", without);
        }
    }

    private static Start start(Cluster cluster, Pod pod, Image image) {
        Stopwatch watch = Stopwatch.createStarted();
        try (Child container = PodProcess.start(cluster, pod, image)) {
            Start start = new Start(
                    watch.elapsed(),
                    ProcessHandle.of(container.pid())
                            .orElseThrow()
                            .info()
                            .totalCpuDuration()
                            .orElseThrow());
            container.terminate();
            container.awaitExit(Waiting.PATIENCE);
            return start;
        }
    }

    private static void print(String label, List<Start> starts) {
        System.out.printf(
                "%s: Ready after %.1f s, with %.1f s of CPU%n",
                label, medianSeconds(starts, Start::elapsed), medianSeconds(starts, Start::cpu));
    }

    private static double medianSeconds(List<Start> starts, Function<Start, Duration> figure) {
        return Quantiles.median()
                        .compute(starts.stream()
                                .map(figure)
                                .map(Duration::toMillis)
                                .toList())
                / 1000;
    }
}
