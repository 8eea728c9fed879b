package dev.allocsync.source;

import static java.util.function.Predicate.not;

import dev.allocsync.model.Allocation;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Source;
import dev.allocsync.model.Variables;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Makes allocations of the Pods that one workload selects. It guards what has changed since it was read. */
final class PodSource implements AllocationSource {
    private final PrunedCache<Pod, CachedPod> pods;
    private final Nodes nodes;
    private final Dependents.Reader nodeReader;
    private final String namespace;
    private final Source.Pods spec;
    private final Variables variables;
    private final boolean needsNodes;
    private final Runnable wake;
    private final Consumer<PodSource> onClose;

    private final AtomicBoolean outdated = new AtomicBoolean();
    private Set<String> changed = new TreeSet<>();

    /** One Pod that is selected, if any is, so that others are looked for only when it goes. It belongs to the reader. */
    private @Nullable String example;

    PodSource(
            PrunedCache<Pod, CachedPod> pods,
            Nodes nodes,
            String namespace,
            Source.Pods spec,
            Variables variables,
            Runnable wake,
            Consumer<PodSource> onClose) {
        this.pods = pods;
        this.nodes = nodes;
        this.nodeReader = nodes.newReader(() -> {
            outdated.set(true);
            wake.run();
        });
        this.namespace = namespace;
        this.spec = spec;
        this.variables = variables;
        this.needsNodes = variables.include(Variables.NODE_LABEL) || variables.include(Variables.ZONE);
        this.wake = wake;
        this.onClose = onClose;
    }

    @Override
    public Found read(boolean all) {
        boolean whole = outdated.getAndSet(false) || all;
        if (whole) {
            nodeReader.forgetAll();
        }
        Set<String> names = takeChanges();
        Optional<Problem> ofNodes = needsNodes ? nodes.require(nodeReader, "services") : Optional.empty();
        Optional<Problem> gap = PrunedCache.worst(
                Stream.of(pods.problemIn(namespace, "podSelector"), ofNodes.filter(not(Nodes::isDenial))));
        if (gap.isPresent()) {
            return Found.unknown(gap.get());
        }
        // Without the variables nothing can be registered, but what is registered still follows its Pod.
        whole |= ofNodes.isPresent();
        if (whole || (example != null && selected(example).isEmpty())) {
            // The last, since Pods that go in the order of their names would otherwise each cause a search.
            example = allSelected()
                    .reduce((first, next) -> next)
                    .map(CachedPod::name)
                    .orElse(null);
        } else if (example == null) {
            example = names.stream()
                    .filter(name -> selected(name).isPresent())
                    .findAny()
                    .orElse(null);
        }
        Found found = whole
                ? Found.all(
                        allSelected().flatMap(pod -> allocationOf(pod).stream()).toList(), ofNodes.orElse(null))
                : changesAmong(names);
        return example != null
                ? found
                : found.withNotices(List.of("podSelector: matches no Pod in the namespace " + namespace));
    }

    @Override
    public int starting() {
        return (int) allSelected()
                .filter(pod -> pod.phase() == CachedPod.Phase.LIVE && pod.allocation() == null)
                .count();
    }

    @Override
    public void close() {
        nodeReader.forgetAll();
        onClose.accept(this);
    }

    void wake() {
        wake.run();
    }

    void podChanged(@Nullable CachedPod before, @Nullable CachedPod after) {
        CachedPod pod = after != null && after.matches(spec.selector()) ? after : before;
        if (pod != null && pod.matches(spec.selector())) {
            noteChange(pod.name());
            wake();
        }
    }

    private Found changesAmong(Set<String> names) {
        List<Allocation> allocations = new ArrayList<>();
        Set<String> gone = new HashSet<>();
        for (String name : names) {
            selected(name).flatMap(this::allocationOf).ifPresentOrElse(allocations::add, () -> gone.add(name));
        }
        return Found.changes(allocations, gone);
    }

    private Stream<CachedPod> allSelected() {
        return pods.in(namespace).stream().filter(pod -> pod.matches(spec.selector()));
    }

    private Optional<CachedPod> selected(String name) {
        return pods.get(namespace, name).filter(pod -> pod.matches(spec.selector()));
    }

    private Optional<Allocation> allocationOf(CachedPod pod) {
        return Optional.ofNullable(pod.allocation())
                .map(own -> onNode(own, pod, nodes.get(nodeReader, own.node())))
                .map(own -> pod.matches(spec.canaries()) ? own.asCanary() : own);
    }

    private Allocation onNode(Allocation own, CachedPod pod, CachedNode node) {
        return node.hosting(own)
                .withVariables(variables.valuesFrom(node.zone(), node.labels(), pod.labels(), pod.annotations()));
    }

    private synchronized void noteChange(String name) {
        changed.add(name);
    }

    private synchronized Set<String> takeChanges() {
        Set<String> taken = changed;
        changed = new TreeSet<>();
        return taken;
    }
}
