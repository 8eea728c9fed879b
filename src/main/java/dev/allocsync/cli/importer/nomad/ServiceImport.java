package dev.allocsync.cli.importer.nomad;

import static java.util.Objects.requireNonNullElse;

import dev.allocsync.api.CheckSpec;
import dev.allocsync.api.SecretKeyRef;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.cli.importer.output.Credentials;
import dev.allocsync.cli.importer.output.LeftOut;
import dev.allocsync.cli.importer.output.Names;
import dev.allocsync.cli.importer.output.Notes;
import dev.allocsync.cli.importer.output.SecretHeaders;
import dev.allocsync.cli.importer.output.StandIn;
import dev.allocsync.model.SecretConsent;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Turns one Nomad service into a workload's. */
final class ServiceImport {
    private final ServiceScope place;
    private final Job.Service service;
    private final SecretHeaders secrets;
    private final String name;
    private final Notes notes;
    private final Variables variables;

    ServiceImport(ServiceScope place, Job.Service service, SecretHeaders secrets, Notes notes) {
        this.place = place;
        this.service = service;
        this.secrets = secrets;
        this.name = nameOf(service, place);
        this.notes = notes.in("service", name);
        this.variables = new Variables(place, this.notes);
    }

    Optional<ServiceSpec> spec() {
        try {
            return Optional.of(convert());
        } catch (LeftOut leftOut) {
            leftOut.noteIn(notes);
            return Optional.empty();
        }
    }

    private ServiceSpec convert() throws LeftOut {
        if (!service.provider().isEmpty() && !service.provider().equals("consul")) {
            throw new LeftOut("with provider = " + Text.quote(service.provider()) + " it is not in Consul");
        }
        Job.Connect connect = service.connect();
        if (connect != null && connect.gateway() != null && !connect.gateway().isNull()) {
            throw new LeftOut("it is a Connect gateway");
        }
        IntOrString port = variables.port(service.portLabel());
        if (connect != null) {
            notes.add(
                    "Connect is left out: the service is registered outside the mesh, with no sidecar and no upstreams");
        }
        noteAddressMode(service.addressMode(), place, notes);
        notes.unread(service.others());
        if (service.meta().containsKey("external-source")
                || service.canaryMeta().containsKey("external-source")) {
            notes.add("its own meta external-source gives way to \"kubernetes\"");
        }
        ServiceSpec.Weights weights = service.weights();
        return ServiceSpec.builder(variables.template(name))
                .port(port)
                .address(variables.template(service.address()))
                .tags(variables.templates(service.tags()))
                .meta(variables.templates(Credentials.removeFromMeta(service.meta(), notes)))
                .canaryTags(variables.templates(service.canaryTags()))
                .canaryMeta(variables.templates(Credentials.removeFromMeta(service.canaryMeta(), notes)))
                .enableTagOverride(service.enableTagOverride())
                .weights(
                        weights == null
                                ? null
                                : new ServiceSpec.Weights(atLeastOne(weights.passing()), atLeastOne(weights.warning())))
                .taggedAddresses(variables.templates(service.taggedAddresses()))
                .checks(checks(port))
                .build();
    }

    private List<CheckSpec> checks(@Nullable IntOrString port) {
        List<CheckSpec> checks = new ArrayList<>();
        Set<String> names = new HashSet<>();
        for (Job.Check check : service.checks()) {
            String checkName = check.name().isEmpty() ? "service: \"" + name + "\" check" : check.name();
            Notes ofCheck = notes.in("check", check.name().isEmpty() ? check.type() : check.name());
            try {
                CheckImport imported = new CheckImport(place, service, check, ofCheck);
                CheckSpec spec = imported.spec(checkName, names);
                Map<String, SecretKeyRef> headerFrom = secrets.refer(
                        variables.template(name),
                        probedHost(),
                        SecretConsent.namesAskedFor(spec.header(), spec.tlsServerName()),
                        imported.credentials(spec.type()),
                        ofCheck);
                checks.add(spec.toBuilder().headerFrom(headerFrom).build());
            } catch (LeftOut leftOut) {
                leftOut.noteIn(ofCheck);
            }
        }
        if (checks.size() == service.checks().size() || checks.stream().anyMatch(check -> probes(check, port))) {
            return checks;
        }
        if (port != null) {
            StandIn.noteAdded(notes);
            checks.add(CheckSpec.builder(CheckSpec.Type.TCP)
                    .name(Names.claimForCheck(StandIn.NAME, names, notes))
                    .notes(StandIn.NOTES)
                    .build());
        } else if (checks.isEmpty() && !place.forPods()) {
            StandIn.notePortless(notes);
        }
        return checks;
    }

    /** Empty for a Pod's own IP. */
    private String probedHost() {
        return service.address().isEmpty()
                ? requireNonNullElse(place.address(), "")
                : variables.template(service.address());
    }

    private static boolean probes(CheckSpec check, @Nullable IntOrString servicePort) {
        return !check.type().runsInPod()
                && (check.port() == null || check.port().equals(servicePort));
    }

    static void noteAddressMode(String mode, ServiceScope place, Notes notes) {
        if (place.forPods() && mode.equals("host")) {
            notes.add(
                    "address_mode \"host\" becomes the Pod's IP; to keep the node's, give the Pod a hostPort and set addressMode: host");
        } else if (place.forPods() && mode.equals("alloc_ipv6")) {
            notes.add("address_mode \"alloc_ipv6\" becomes the Pod's first IP");
        } else if (!place.forPods() && !Set.of("", "auto", "host").contains(mode)) {
            notes.add(
                    "address_mode " + Text.quote(mode)
                            + " becomes the host address and port; to keep it, give the allocation a driverNetwork and set addressMode: driver");
        }
    }

    /** The name that Nomad's servers store, with the four variables that work only here. */
    private static String nameOf(Job.Service service, ServiceScope place) {
        String group = place.job().name() + "-" + place.group().name();
        String task = place.task() == null ? "group" : place.taskName();
        if (service.name().isEmpty()) {
            return place.task() == null ? group : group + "-" + task;
        }
        Map<String, String> values = Map.of(
                "JOB", place.job().name(), "TASKGROUP", place.group().name(), "TASK", task, "BASE", group + "-" + task);
        return Environment.substitute(service.name(), variable -> Optional.ofNullable(values.get(variable)));
    }

    private static int atLeastOne(@Nullable Integer weight) {
        return weight == null ? 1 : Math.max(weight, 1);
    }
}
