package dev.allocsync.cli.status;

import static java.util.Comparator.comparing;

import com.google.common.base.Strings;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.consul.ListedInstance;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Install;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Source;
import dev.allocsync.model.Text;
import dev.allocsync.model.Variables;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.source.CachedPod;
import dev.allocsync.source.UnregisteredPod;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What Kubernetes holds of one workload, to be held against what Consul lists. It does no I/O. */
final class WorkloadView {
    private static final String UNSEEN =
            "the operator has not seen this version; is it running, and does it watch this namespace?";

    private final ConsulWorkload resource;
    private final WorkloadSpec spec;
    private final Source source;
    private final WorkloadStatus status;
    private final List<CachedPod> pods;
    private final Function<ListedInstance, String> objections;
    private final Map<String, Allocation> allocations = new HashMap<>();

    WorkloadView(ConsulWorkload resource, SelectedPods selected) {
        this.resource = resource;
        pods = selected.all();
        objections = selected.objections();
        spec = resource.getSpec();
        source = Source.of(spec);
        status = resource.getStatus();
        Stream.concat(
                        Allocation.listedIn(spec).stream(),
                        pods.stream().flatMap(pod -> Stream.ofNullable(pod.allocation())))
                .forEach(allocation -> allocations.put(allocation.name(), allocation));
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
        Allocation allocation = allocations.get(instance.entry().allocation());
        return allocation != null && allocation.mayBeAt(instance.entry().origin());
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
        Map<String, Resolved> lacking = resolveLacking(install, registered);
        // With no operator running, the status says what was true when it stopped.
        String contradiction = listed == null || registered == null
                ? ""
                : contradiction(
                        HealthRules.objectionTo(listed, new Resolver(install, key(), spec)),
                        instances,
                        registered,
                        lacking);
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
                spec.services().isEmpty() ? List.of() : unregistered(registered, lacking),
                summary);
    }

    private StatusReport.Instance rowOf(ListedInstance listed) {
        StatusReport.Instance row = InstanceRows.of(listed, status.failing(), drainedFor(listed));
        // Until the spec is in force, the instance may come from an earlier one, with other allocations.
        boolean isInForce = condition("Ready")
                .filter(ready -> !Set.of("Held", "InvalidSpec").contains(Strings.nullToEmpty(ready.reason())))
                .isPresent();
        String objection = isInForce && row.health() == StatusReport.State.PASSING ? objections.apply(listed) : "";
        return objection.isEmpty() ? row : row.withCause("Consul passes it, but " + objection);
    }

    private String drainedFor(ListedInstance instance) {
        Allocation allocation = allocations.get(instance.entry().allocation());
        return allocation == null
                ? spec.maintenance()
                : allocation.drained(spec.maintenance()).traffic().maintenance();
    }

    /**
     * What the spec asks for the allocations of which Consul may lack an instance. Empty where that cannot be told here:
     * for a Service's endpoints, and where a variable needs more than a Pod's labels.
     */
    private Map<String, Resolved> resolveLacking(Install install, @Nullable Multiset<String> registered) {
        Resolver resolver = new Resolver(install, key(), spec);
        Variables variables = resolver.variables();
        boolean hasPods = source.podSelector().isPresent();
        if (!knowsAllocations()
                || (hasPods
                        && Stream.of(Variables.ZONE, Variables.NODE_LABEL, Variables.ANNOTATION)
                                .anyMatch(variables::include))) {
            return Map.of();
        }
        List<Allocation> lacking = allocations.values().stream()
                .filter(one -> registered == null
                        || registered.count(one.name()) < spec.services().size())
                .map(one ->
                        hasPods ? one.withVariables(variables.valuesFrom("", Map.of(), one.labels(), Map.of())) : one)
                .toList();
        return Maps.uniqueIndex(
                resolver.resolve(lacking).allocations(),
                resolved -> resolved.allocation().name());
    }

    /** A Service's Pods are allocations only once they are among its endpoints, and other addresses are not read here. */
    private boolean knowsAllocations() {
        return source.match(new Source.ByKind<>(
                listed -> true, selected -> true, service -> false, ingress -> false, route -> false));
    }

    private static boolean asksNothing(@Nullable Resolved resolved) {
        return resolved != null && !resolved.held() && resolved.instances().isEmpty();
    }

    private String contradiction(
            String objection,
            List<StatusReport.Instance> instances,
            Multiset<String> registered,
            Map<String, Resolved> lacking) {
        long stale = instances.stream().filter(StatusReport.Instance::isStale).count();
        if (stale > 0) {
            return "Consul passes " + stale + (stale == 1 ? " instance" : " instances")
                    + " whose Pod is gone, unready or at another address";
        }
        if (!objection.isEmpty()) {
            return objection;
        }
        boolean lacksOne = knowsAllocations()
                && !spec.services().isEmpty()
                && allocations.keySet().stream()
                        .anyMatch(name -> !registered.contains(name) && !asksNothing(lacking.get(name)));
        return lacksOne || instances.size() < counted() ? "Consul does not list all of its instances" : "";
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
    private List<StatusReport.Unregistered> unregistered(
            @Nullable Multiset<String> registered, Map<String, Resolved> lacking) {
        Map<String, String> reasons = new TreeMap<>();
        UnregisteredPod.among(pods.stream().filter(pod -> pod.allocation() == null), Desired.NOTHING).stream()
                .filter(pod -> registered == null || !registered.contains(pod.name()))
                .forEach(pod -> reasons.put(pod.name(), pod.reason()));
        lacking.forEach((name, resolved) -> {
            if (asksNothing(resolved)) {
                reasons.put(name, UnregisteredPod.NO_SERVICE);
            } else if (!is("Ready") && !resolved.problems().isEmpty()) {
                reasons.put(name, resolved.problems().get(0).message());
            }
        });
        allocations.keySet().stream()
                .filter(name -> registered == null ? counted() == 0 && !is("Ready") : !registered.contains(name))
                .forEach(name -> reasons.putIfAbsent(
                        name, is("Ready") ? whyMissing() : "the workload is not Ready: " + whyNotReady()));
        return reasons.entrySet().stream()
                .map(pair -> new StatusReport.Unregistered(pair.getKey(), Text.oneLine(pair.getValue())))
                .toList();
    }

    private String whyMissing() {
        return knowsAllocations()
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
