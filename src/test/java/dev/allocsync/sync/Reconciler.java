package dev.allocsync.sync;

import static com.google.common.base.Verify.verify;

import com.google.common.collect.Lists;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.consul.Access;
import dev.allocsync.controller.reconcile.AllocationsUnknown;
import dev.allocsync.controller.reconcile.Declarations;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Health;
import dev.allocsync.model.Install;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Variables;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.AllocationSource;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Plays the reconciler of the workload {@code web} for a {@link Script}, with the real {@link Declarations}. */
final class Reconciler {
    private static final Install INSTALL = Install.of("c1", CheckTargets.parse("127.0.0.0/8"), Set.of());

    final Script script;

    /** The values of the label {@code app} whose Pods are still being listed. */
    final Set<String> unlisted = new HashSet<>();

    private final ConsulWorkload workload;
    private final Map<String, Allocation> pods;
    private final Declarations declarations;

    Reconciler(Script script) {
        this(script, new ConsulWorkload(), new TreeMap<>());
        workload.setMetadata(new ObjectMetaBuilder()
                .withNamespace("shop")
                .withName("web")
                .withUid("web")
                .withGeneration(0L)
                .build());
    }

    private Reconciler(Script script, ConsulWorkload workload, Map<String, Allocation> pods) {
        this.script = script;
        this.workload = workload;
        this.pods = pods;
        declarations = new Declarations(INSTALL, this::open, Integer.MAX_VALUE, Stream::empty, key -> {});
    }

    /** A new leader, which knows only what Kubernetes and Consul have. */
    Reconciler restart() {
        Reconciler next = new Reconciler(Script.setup().on(script.consul).start(), workload, pods);
        next.unlisted.addAll(unlisted);
        next.reconcile();
        return next;
    }

    void apply(String spec) {
        edit(spec);
        reconcile();
    }

    /** As in a status that release 0.2.0 has written. */
    void forgetAppliedSpec() {
        store(null);
    }

    /** The leader has yet to see it. */
    void edit(String spec) {
        workload.setSpec(new KubernetesSerialization().unmarshal("---\n" + spec, WorkloadSpec.class));
        workload.getMetadata().setGeneration(workload.getMetadata().getGeneration() + 1);
    }

    /** A selector has the Pods whose names start with the value of its label {@code app}. */
    void pod(Allocation pod) {
        pods.put(pod.name(), pod);
        reconcile();
    }

    void podGoes(String name) {
        pods.remove(name);
        reconcile();
    }

    /** Lets Consul take every write, and each allocation pass its checks unless they ask for {@code /typo}. */
    void settle(String... failing) {
        for (int round = 0; round < 4; round++) {
            script.probeRunning(probe -> List.of(failing).contains(probe.allocation())
                            || (probe.probe() instanceof Probe.Http http
                                    && http.path().equals("/typo"))
                    ? Health.CRITICAL
                    : Health.PASSING);
            script.pass(Duration.ofMillis(100));
            script.settle();
            reconcile();
        }
        script.settle();
    }

    void reconcile() {
        Optional<SyncStatus> last = script.seen(Effect.Publish.class).stream()
                .map(Effect.Publish::status)
                .reduce((first, next) -> next);
        try {
            script.step(
                    new Input.Declare(declarations.of(workload, last, Access.OPERATOR, List.of(), Optional.empty())));
        } catch (AllocationsUnknown unknown) {
            verify(!unlisted.isEmpty(), "%s", unknown);
        }
        store(declarations.appliedOf(workload).orElse(null));
    }

    private void store(WorkloadStatus.@Nullable Applied applied) {
        workload.setStatus(new WorkloadStatus(1, List.of(), "", 0, 0, 0, 0, List.of(), List.of(), List.of(), applied));
    }

    List<String> problems() {
        return Lists.transform(
                script.status("web").problems(), problem -> problem.reason().word() + " " + problem.message());
    }

    private AllocationSource open(WorkloadKey key, WorkloadSpec spec, Variables variables) {
        if (spec.podSelector() != null
                && unlisted.contains(spec.podSelector().matchLabels().get("app"))) {
            return all -> AllocationSource.Found.unknown(new Problem(Reason.PROGRESSING, "listing Pods"));
        }
        return all -> AllocationSource.Found.all(
                spec.podSelector() == null
                        ? Allocation.listedIn(spec)
                        : pods.values().stream()
                                .filter(pod -> pod.name()
                                        .startsWith(
                                                spec.podSelector().matchLabels().get("app")))
                                .toList(),
                null);
    }
}
