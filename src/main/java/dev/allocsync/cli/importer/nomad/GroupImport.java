package dev.allocsync.cli.importer.nomad;

import static java.util.Objects.requireNonNullElse;

import dev.allocsync.api.AllocationSpec;
import dev.allocsync.api.Selector;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.cli.importer.output.Manifests;
import dev.allocsync.cli.importer.output.Names;
import dev.allocsync.cli.importer.output.Notes;
import dev.allocsync.model.GoDuration;
import dev.allocsync.model.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns a task group into one workload, and into more only where two of its services share a name and port. */
final class GroupImport {
    private static final String CANARY_LABEL = "track";

    private final ServiceScope place;
    private final Notes notes;
    private final Manifests manifests;
    private final Map<String, List<ServiceSpec>> workloads = new LinkedHashMap<>();

    GroupImport(Job job, Job.Group group, @Nullable String address, Notes notes, Manifests manifests) {
        this.place = new ServiceScope(job, group, null, new Ports(group, address == null), address);
        this.notes = notes;
        this.manifests = manifests;
    }

    /** None if the group has no service in Consul. */
    void addWorkloads() {
        Job.Group group = place.group();
        add(place, group.services(), notes);
        group.tasks().forEach(task -> add(place.in(task), task.services(), notes.in("task", task.name())));
        if (workloads.isEmpty()) {
            return;
        }
        noteUnsupported(group.shutdownDelay(), group.consul(), notes);
        group.tasks()
                .forEach(task -> noteUnsupported(task.shutdownDelay(), task.consul(), notes.in("task", task.name())));
        String address = place.address();

        workloads.forEach((name, services) ->
                manifests.add(name, address == null ? onPods(services) : listedAt(address, services)));
    }

    private void add(ServiceScope at, List<Job.Service> services, Notes ofPlace) {
        for (Job.Service given : services) {
            new ServiceImport(at, given, manifests.secretHeaders(), ofPlace)
                    .spec()
                    .ifPresent(service -> workloads.values().stream()
                            .filter(others -> others.stream()
                                    .noneMatch(other -> other.name().equalsIgnoreCase(service.name())
                                            && Objects.equals(other.port(), service.port())))
                            .findFirst()
                            .orElseGet(() -> newWorkload(at, service, ofPlace))
                            .add(service));
        }
    }

    private List<ServiceSpec> newWorkload(ServiceScope at, ServiceSpec first, Notes ofPlace) {
        String name = manifests.claim(workloads.isEmpty() ? stem() : stem() + "-" + at.taskName());
        if (!workloads.isEmpty()) {
            ofPlace.in("service", first.name())
                    .add("is in a workload of its own, " + Text.quote(name)
                            + ", since another service has its name and port");
        }
        return workloads.computeIfAbsent(name, unused -> new ArrayList<>());
    }

    private String stem() {
        return place.job().id().equals(place.group().name())
                ? place.job().id()
                : place.job().id() + "-" + place.group().name();
    }

    private WorkloadSpec onPods(List<ServiceSpec> services) {
        // The first workload's name is the one label that no other group shares.
        String app = workloads.keySet().iterator().next();
        notes.add(
                "selects the Pods labelled app.kubernetes.io/name=" + app
                        + ". Their IPs and container ports replace the host's addresses and ports, and each instance gains a check of the Pod's readiness");
        for (Ports.Port port : place.ports().used()) {
            String renamed =
                    port.label().equals(port.given().label()) ? "" : "is renamed, as a Pod cannot have that name. ";
            notes.in("port", port.given().label())
                    .add(renamed + "Pods need a container port named " + Text.quote(port.label())
                            + (port.inside() > 0 ? " (" + port.inside() + ")" : ""));
        }
        boolean canaries = hasCanaryFields(services);
        if (canaries) {
            notes.add("canaries are the Pods that are also labelled " + CANARY_LABEL + "=canary");
        }
        Selector canary = canaries ? new Selector(Map.of(CANARY_LABEL, "canary"), List.of()) : null;
        return WorkloadSpec.builder()
                .podSelector(new Selector(Map.of("app.kubernetes.io/name", app), List.of()))
                .canarySelector(canary)
                .services(services)
                .build();
    }

    private WorkloadSpec listedAt(String address, List<ServiceSpec> services) {
        int count = requireNonNullElse(place.group().count(), 1);
        if (count != 1) {
            notes.add("has count = " + count + ", and one allocation is listed");
        }
        if (hasCanaryFields(services)) {
            notes.add("canary tags and meta apply once the allocation has canary: true");
        }
        for (Ports.Port port : place.ports().used()) {
            if (!Set.of("", "default").contains(port.given().hostNetwork())) {
                notes.in("port", port.given().label())
                        .add("host_network " + Text.quote(port.given().hostNetwork()) + " becomes " + address);
            }
        }
        String name = Names.legal(stem(), Names.LABEL_LENGTH - 2) + "-0";
        AllocationSpec allocation = AllocationSpec.builder(name)
                .address(address)
                .ports(place.ports().staticOnes())
                .build();
        return WorkloadSpec.builder()
                .allocations(List.of(allocation))
                .services(services)
                .build();
    }

    private static boolean hasCanaryFields(List<ServiceSpec> services) {
        return services.stream()
                .anyMatch(service ->
                        !service.canaryTags().isEmpty() || !service.canaryMeta().isEmpty());
    }

    private void noteUnsupported(long shutdownDelay, Job.@Nullable Consul consul, Notes ofPlace) {
        if (shutdownDelay > 0) {
            ofPlace.add("shutdown_delay is left out"
                    + (place.forPods()
                            ? "; give the Pod a preStop sleep of " + GoDuration.format(Duration.ofNanos(shutdownDelay))
                            : ""));
        }
        Stream.concat(
                        Stream.of(place.job().consulNamespace()),
                        consul == null ? Stream.empty() : Stream.of(consul.namespace(), consul.partition()))
                .filter(name -> !name.isEmpty() && !name.equals("default"))
                .forEach(name -> ofPlace.add("the Consul namespace or partition " + Text.quote(name) + " is left out"));
    }
}
