package dev.allocsync.cli.plan;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.google.common.collect.Maps;
import com.google.common.net.HostAndPort;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Check;
import dev.allocsync.model.Definition;
import dev.allocsync.model.GoDuration;
import dev.allocsync.model.Instance;
import dev.allocsync.model.MaintenanceCheck;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Source;
import dev.allocsync.model.TagCheck;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What {@code plan} found. Its JSON is a public format. */
public record Report(
        boolean valid,
        List<Workload> workloads,
        List<Diagnostic> errors,
        List<Diagnostic> warnings,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable List<Difference> changes) {

    Report withWarnings(List<Diagnostic> more) {
        return new Report(
                valid,
                workloads,
                errors,
                Stream.concat(warnings.stream(), more.stream()).toList(),
                changes);
    }

    /**
     * @param instances none if the workload is refused as a whole
     * @param perAllocation the services as written, where only a cluster knows the allocations
     */
    public record Workload(
            String file,
            int line,
            String namespace,
            String name,
            boolean valid,
            List<Shown> instances,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            PerAllocation perAllocation) {}

    public record PerAllocation(String of, List<ServiceSpec> services) {
        /** Empty if the spec lists its allocations. */
        static Optional<PerAllocation> in(WorkloadSpec spec) {
            Optional<String> each = Source.of(spec)
                    .match(new Source.ByKind<>(
                            listed -> Optional.empty(),
                            pods -> Optional.of("each selected Pod"),
                            service -> Optional.of("each address of the Service "
                                    + service.reference().name()),
                            ingress -> Optional.of("each address of the Ingress "
                                    + ingress.reference().name()),
                            route -> Optional.of("each address of the route "
                                    + route.reference().name())));
            return each.map(of -> new PerAllocation(of, spec.services()));
        }
    }

    /** An instance, with the meta that its user defined. */
    public record Shown(
            String id,
            String allocation,
            String service,
            String address,
            int port,
            List<String> tags,
            Map<String, String> meta,
            boolean enableTagOverride,
            ServiceSpec.Weights weights,
            Map<String, String> taggedAddresses,
            List<ShownCheck> checks) {

        static Shown of(String id, String allocation, Definition definition, List<ShownCheck> checks) {
            return definition.open(
                    (name, address, port, tags, meta, tagOverride, passingWeight, warningWeight, taggedAddresses) ->
                            new Shown(
                                    id,
                                    allocation,
                                    name,
                                    address,
                                    port,
                                    tags,
                                    usersMeta(meta),
                                    tagOverride,
                                    new ServiceSpec.Weights(passingWeight, warningWeight),
                                    asText(taggedAddresses),
                                    checks));
        }

        static Shown of(String allocation, Instance instance) {
            return of(
                    instance.id(),
                    allocation,
                    instance.definition(),
                    Stream.concat(
                                    instance.checks().stream().map(ShownCheck::of),
                                    instance.tagChecks().stream().map(ShownCheck::ofTag))
                            .toList());
        }

        static Map<String, String> usersMeta(Map<String, String> meta) {
            return new TreeMap<>(Maps.filterKeys(meta, key -> !Marks.isMark(key)));
        }

        static Map<String, String> asText(Map<String, Definition.TaggedAddress> addresses) {
            return new TreeMap<>(Maps.transformValues(
                    addresses,
                    one -> HostAndPort.fromParts(one.host(), one.port()).toString()));
        }

        String endpoint() {
            return HostAndPort.fromParts(address, port).toString();
        }
    }

    @JsonInclude(JsonInclude.Include.NON_EMPTY)
    public record ShownCheck(
            String id, String name, String type, String target, String interval, String timeout, String setsTag) {
        static ShownCheck of(Check check) {
            if (!(check.probe() instanceof Probe.Periodic probe)) {
                String type = MaintenanceCheck.hasId(check.id()) ? "maintenance" : "readiness";
                return new ShownCheck(check.id(), check.name(), type, "", "", "", "");
            }
            return of(check.id(), check.name(), probe, "");
        }

        String words() {
            return type + (interval.isEmpty() ? "" : " " + target + " every " + interval + ", timeout " + timeout);
        }

        static ShownCheck ofTag(TagCheck check) {
            return of(check.id(), check.name(), check.probe(), check.tag());
        }

        private static ShownCheck of(String id, String name, Probe.Periodic probe, String tag) {
            return new ShownCheck(
                    id,
                    name,
                    probe.type(),
                    targetOf(probe),
                    GoDuration.format(probe.schedule().interval()),
                    GoDuration.format(probe.schedule().timeout()),
                    tag);
        }

        private static String targetOf(Probe.Periodic probe) {
            return probe.match(new Probe.ByKind<>(
                    network -> network.match(new Probe.ByProtocol<>(
                            tcp -> tcp.target().authority(),
                            http -> http.method()
                                    + (http.tls().enabled() ? " https://" : " http://")
                                    + http.target().authority()
                                    + http.path(),
                            grpc -> grpc.target().authority()
                                    + (grpc.service().isEmpty() ? "" : "/" + grpc.service())
                                    + (grpc.tls().enabled() ? " with TLS" : ""))),
                    script -> String.join(" ", script.command()),
                    secret -> targetOf(secret.request())
                            + new TreeMap<>(secret.headers())
                                    .entrySet().stream()
                                            .map(header -> " with " + header.getKey() + " from Secret "
                                                    + header.getValue().secret())
                                            .collect(joining(","))));
        }
    }

    public enum Action {
        @JsonProperty("add")
        ADD,
        @JsonProperty("change")
        CHANGE,
        @JsonProperty("remove")
        REMOVE
    }

    /**
     * @param instance as it would be; for a removal, as it is
     * @param details of a change, what differs
     */
    public record Difference(Action action, String workload, Shown instance, List<String> details) {}
}
