package dev.allocsync.cli.status;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.consul.ListedInstance;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Install;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;
import dev.allocsync.model.Upstream;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.SpecEdit;
import dev.allocsync.source.StoredSpec;
import dev.allocsync.source.UnregisteredPod;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What Kubernetes holds of one workload, to be held against what Consul lists. It does no I/O. */
final class WorkloadView {
    private static final String UNSEEN =
            "the operator has not seen this version; is it running, and does it watch this namespace?";
    private static final String NODE_DRAINED =
            "its Node is drained; allocsync check tells whether the operator may read Nodes";
    private static final Set<String> LEAVE_AN_EDIT_WAITING = Stream.of(Reason.values())
            .filter(reason -> reason == Reason.HELD || reason.blocksEdit())
            .map(Reason::word)
            .collect(toSet());

    private final ConsulWorkload resource;
    private final WorkloadStatus status;
    private final SpecView applied;

    /** The applied spec, and after it a newer one that has not taken over. An instance may come from either. */
    private final List<SpecView> specs;

    private final Function<ListedInstance, String> objections;
    private final UnaryOperator<String> drainOfNode;

    /**
     * @param pods gives those that a spec selects
     * @param drainOfNode gives the reason by a Node's name; empty if there is none
     */
    WorkloadView(
            ConsulWorkload resource, Function<WorkloadSpec, SelectedPods> pods, UnaryOperator<String> drainOfNode) {
        this.drainOfNode = drainOfNode;
        this.resource = resource;
        status = resource.getStatus();
        specs = Stream.of(SpecEdit.amend(StoredSpec.appliedIn(resource), resource.getSpec()), resource.getSpec())
                .distinct()
                .map(spec -> new SpecView(key(), spec, pods.apply(spec)))
                .toList();
        applied = specs.get(0);
        // An edit that has not taken over may hide the applied spec, if that was too large to store.
        boolean areAllKnown = status.applied() != null
                || condition("Ready")
                        .filter(ready -> !LEAVE_AN_EDIT_WAITING.contains(ready.reason()))
                        .isPresent();
        objections = (areAllKnown
                        ? specs.stream()
                                .map(SpecView::pods)
                                .reduce(SelectedPods::plus)
                                .orElseThrow()
                        : SelectedPods.UNKNOWN)
                .objections();
    }

    WorkloadKey key() {
        return WorkloadKey.of(resource);
    }

    /** How many instances Consul held when the operator last said. */
    int counted() {
        return status.instances();
    }

    Set<String> serviceNames() {
        return resource.serviceNames();
    }

    /** Whether the instance is of an allocation that this cluster has, at the same address. */
    boolean has(ListedInstance instance) {
        return specs.stream().anyMatch(spec -> spec.has(instance));
    }

    /** @param listed null if Consul could not tell */
    StatusReport.Workload report(Install install, @Nullable List<ListedInstance> listed) {
        List<StatusReport.Instance> instances = (listed == null
                        ? InstanceRows.in(status)
                        : Lists.transform(listed, this::rowOf))
                .stream()
                        .sorted(comparing(StatusReport.Instance::health)
                                .thenComparing(StatusReport.Instance::service)
                                .thenComparing(StatusReport.Instance::allocation)
                                .thenComparing(StatusReport.Instance::id))
                        .toList();
        Multiset<String> registered = listed == null
                ? null
                : HashMultiset.create(Lists.transform(instances, StatusReport.Instance::allocation));
        // With no operator running, the status says what was true when it stopped.
        String contradiction =
                listed == null || registered == null ? "" : contradiction(install, listed, instances, registered);
        String healthy = contradiction.isEmpty()
                ? condition("Healthy").map(WorkloadStatus.Condition::status).orElse("Unknown")
                : "False";
        StatusReport.Summary summary = listed == null
                ? new StatusReport.Summary(healthy, status.passing(), status.instances(), message(contradiction))
                : new StatusReport.Summary(
                        healthy,
                        instances.stream()
                                .filter(one -> one.health() == StatusReport.State.PASSING)
                                .count(),
                        instances.size(),
                        message(contradiction));
        return new StatusReport.Workload(
                key().namespace(),
                key().name(),
                is("Ready"),
                healthy.equals("True"),
                instances,
                unregistered(install, registered),
                upstreams(),
                summary);
    }

    private StatusReport.Instance rowOf(ListedInstance listed) {
        String ofNode = specs.stream()
                .flatMap(spec -> spec.nodeOf(listed).stream())
                .findFirst()
                .map(drainOfNode)
                .orElse("");
        StatusReport.Instance row = InstanceRows.of(listed, status.failing(), applied.drainedFor(listed, ofNode));
        if (row.health() != StatusReport.State.PASSING) {
            return row;
        }
        String ofPod = objections.apply(listed);
        String objection = ofPod.isEmpty() && !ofNode.isEmpty() ? NODE_DRAINED : ofPod;
        return objection.isEmpty() ? row : row.withCause("Consul passes it, but " + objection);
    }

    private String contradiction(
            Install install,
            List<ListedInstance> listed,
            List<StatusReport.Instance> instances,
            Multiset<String> registered) {
        List<StatusReport.Instance> stale =
                instances.stream().filter(StatusReport.Instance::isStale).toList();
        if (!stale.isEmpty()) {
            long undrained = stale.stream()
                    .filter(one -> one.cause().endsWith(NODE_DRAINED))
                    .count();
            long count = undrained > 0 ? undrained : stale.size();
            return "Consul passes " + count + (count == 1 ? " instance" : " instances")
                    + (undrained > 0 ? " whose Node is drained" : " whose Pod is gone, unready or at another address");
        }
        String objection = HealthRules.objectionTo(
                listed, specs.stream().map(spec -> spec.resolver(install)).toList());
        if (!objection.isEmpty()) {
            return objection;
        }
        return applied.lacksAnAllocation(install, registered) || instances.size() < counted()
                ? "Consul does not list all of its instances"
                : "";
    }

    /** The most telling of the conditions' messages. Those of true conditions name drained instances and likely mistakes. */
    private String message(String contradiction) {
        if (!is("Ready")) {
            return whyNotReady();
        }
        if (!is("Healthy") || !contradiction.isEmpty()) {
            return is("Healthy") ? contradiction : messageOf("Healthy");
        }
        return String.join(
                "; ",
                Stream.of(messageOf("Ready"), messageOf("Healthy"))
                        .map(message ->
                                message.replaceFirst("^(Consul holds what the spec asks|every check passes)(; |$)", ""))
                        .filter(message -> !message.isEmpty())
                        .toList());
    }

    /** @param registered how many instances Consul lists of each allocation; null if it could not tell */
    private List<StatusReport.Unregistered> unregistered(Install install, @Nullable Multiset<String> registered) {
        Map<String, String> reasons = new TreeMap<>();
        specs.stream()
                .filter(SpecView::hasServices)
                .forEach(spec -> reasons.putAll(unregisteredOf(spec, install, registered)));
        return reasons.entrySet().stream()
                .map(pair -> new StatusReport.Unregistered(pair.getKey(), Text.oneLine(pair.getValue())))
                .toList();
    }

    private Map<String, String> unregisteredOf(SpecView spec, Install install, @Nullable Multiset<String> registered) {
        Map<String, String> reasons = new HashMap<>();
        UnregisteredPod.among(spec.pods().all().stream().filter(pod -> pod.allocation() == null), Desired.NOTHING)
                .stream()
                .filter(pod -> registered == null || !registered.contains(pod.name()))
                .forEach(pod -> reasons.put(pod.name(), pod.reason()));
        spec.resolveLacking(install, registered).forEach((name, resolved) -> {
            if (SpecView.asksNothing(resolved)) {
                reasons.put(name, UnregisteredPod.NO_SERVICE);
            } else if (!is("Ready") && !resolved.problems().isEmpty()) {
                reasons.put(name, resolved.problems().get(0).message());
            }
        });
        spec.allocationNames().stream()
                .filter(name -> registered == null ? counted() == 0 && !is("Ready") : !registered.contains(name))
                .forEach(name -> reasons.putIfAbsent(
                        name, is("Ready") ? whyMissing(spec) : "the workload is not Ready: " + whyNotReady()));
        return reasons;
    }

    /** Those that the operator has read. The workload's message tells of the others. */
    private List<StatusReport.Upstream> upstreams() {
        Map<String, Upstream> byName =
                Maps.uniqueIndex(Upstream.listedIn(resource.getSpec()).valid(), Upstream::name);
        return status.upstreams().stream()
                .flatMap(counts -> Stream.ofNullable(byName.get(counts.name()))
                        .map(upstream -> new StatusReport.Upstream(
                                counts.name(),
                                counts.state(),
                                counts.endpoints(),
                                counts.endpoints() == 0
                                        ? upstream.whyEmpty(counts.skipped())
                                        : counts.warning() ? "no instance passes, so those in warning are used" : "")))
                .toList();
    }

    private static String whyMissing(SpecView spec) {
        return spec.knowsAllocations()
                ? "nothing is wrong with it, but Consul does not list it; if that lasts, see whether the operator runs"
                : "Consul does not list it; see whether it is among the Service's endpoints";
    }

    private String whyNotReady() {
        return condition("Ready")
                .map(ready -> ready.reason() + ": " + ready.message())
                .orElse(UNSEEN);
    }

    private boolean is(String type) {
        return condition(type)
                .filter(condition -> condition.status().equals("True"))
                .isPresent();
    }

    private String messageOf(String type) {
        return condition(type).map(WorkloadStatus.Condition::message).orElse("");
    }

    /** Empty unless it describes the present spec. */
    private Optional<WorkloadStatus.Condition> condition(String type) {
        return status.conditions().stream()
                .filter(condition -> condition.type().equals(type))
                .filter(condition ->
                        condition.observedGeneration() == resource.getMetadata().getGeneration())
                .findFirst();
    }
}
