package dev.allocsync.cli.importer.nomad;

import dev.allocsync.cli.importer.output.LeftOut;
import dev.allocsync.cli.importer.output.Manifests;
import dev.allocsync.cli.importer.output.Notes;
import dev.allocsync.model.Text;
import dev.allocsync.model.UrlPaths;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import org.jspecify.annotations.Nullable;

/** Rewrites Nomad's {@code ${...}} as text, where the job gives the value, or as a workload's {@code $(...)}. */
final class Variables {
    private static final String NODE_META = "meta.";

    private final ServiceScope place;
    private final Environment environment;
    private final Notes notes;

    Variables(ServiceScope place, Notes notes) {
        this.place = place;
        this.environment = new Environment(place);
        this.notes = notes;
    }

    /** For a field in which a workload has variables. */
    String template(String text) {
        return rewritten(environment.fill(text));
    }

    /** The path of a check, which Nomad resolves as a link from the root. */
    String path(String text) throws LeftOut {
        String known = environment.fill(text);
        if (known.startsWith("//")) {
            throw new LeftOut("its path starts with //, which Nomad takes for the name of another host");
        }
        String path = known.split("[?#]", 2)[0];
        String rooted = path.startsWith("/") ? path : "/" + path;
        String resolved = UrlPaths.withoutDotSegments(rooted);
        return rewritten(resolved.equals(rooted) ? known : resolved + known.substring(path.length()));
    }

    /** @param known text with the job's own values filled in */
    private String rewritten(String known) {
        StringBuilder template = new StringBuilder();
        StringBuilder plain = new StringBuilder();
        Matcher variable = Environment.VARIABLE.matcher(known);
        int end = 0;
        while (variable.find()) {
            plain.append(known, end, variable.start());
            end = variable.end();
            // After a dollar sign, a workload's variable would be an escape.
            Optional<String> equivalent =
                    plain.toString().endsWith("$") ? Optional.empty() : equivalent(variable.group(1));
            if (equivalent.isPresent()) {
                template.append(Manifests.literal(plain.toString())).append(equivalent.get());
                plain.setLength(0);
            } else {
                plain.append(asText(variable.group(1)));
            }
        }
        return template + Manifests.literal(plain + known.substring(end));
    }

    boolean usesCredential(String text) {
        return Environment.VARIABLE
                .matcher(environment.fill(text))
                .results()
                .anyMatch(variable -> environment.isCredential(variable.group(1)));
    }

    /** For a field in which it has none. */
    String constant(String text) {
        return Environment.substitute(environment.fill(text), name -> Optional.of(asText(name)));
    }

    List<String> templates(List<String> texts) {
        return texts.stream().map(this::template).toList();
    }

    Map<String, String> templates(Map<String, String> pairs) {
        Map<String, String> rewritten = new TreeMap<>();
        pairs.forEach((key, value) -> rewritten.put(constant(key), template(value)));
        return rewritten;
    }

    /** The port of a service or a check. As in Nomad, a label wins over a number. */
    @Nullable
    IntOrString port(String given) throws LeftOut {
        if (given.isEmpty()) {
            return null;
        }
        Matcher whole = Environment.VARIABLE.matcher(environment.fill(given));
        Optional<PortVariable> variable = whole.matches()
                ? PortVariable.named(whole.group(1), place).filter(one -> one.part() == PortVariable.Part.PORT)
                : Optional.empty();
        if (variable.isPresent()) {
            Ports.Port port = variable.get().port();
            return variable.get().isMapped(place) ? new IntOrString(port.given().to()) : labelOf(port);
        }
        String label = constant(given);
        Optional<Ports.Port> labelled = place.ports().find(place.taskName(), label::equals);
        if (labelled.isPresent()) {
            return labelOf(labelled.get());
        }
        if (!label.matches("[0-9]{1,5}")) {
            throw new LeftOut("the job has no port " + Text.quote(label) + " for it");
        }
        return new IntOrString(Integer.valueOf(label));
    }

    private IntOrString labelOf(Ports.Port port) throws LeftOut {
        if (!place.ports().canUse(port)) {
            throw new LeftOut("port " + Text.quote(port.given().label())
                    + " is dynamic, so the job does not give its number; make it static");
        }
        return new IntOrString(place.ports().use(port));
    }

    private Optional<String> equivalent(String name) {
        Optional<PortVariable> ofPort = PortVariable.named(name, place);
        if (ofPort.isPresent()) {
            if (!place.forPods() && ofPort.get().inside() && ofPort.get().part() != PortVariable.Part.PORT) {
                notes.add("${" + name + "} gets the host's address in place of the allocation's own");
            }
            return ofPort.get().template(place);
        }
        return switch (name) {
            case "NOMAD_ALLOC_ID", "NOMAD_SHORT_ALLOC_ID", "NOMAD_ALLOC_NAME" ->
                changed(
                        name,
                        "$(allocation.name)",
                        place.forPods() ? "the Pod's name" : "the listed allocation's name");
            case "NOMAD_ALLOC_INDEX" ->
                changed(name, "$(label.apps.kubernetes.io/pod-index)", "which only the Pods of a StatefulSet have");
            case "attr.unique.network.ip-address", "attr.unique.platform.aws.local-ipv4" ->
                place.forPods()
                        ? changed(name, "$(allocation.address)", "the Pod's IP")
                        : Optional.of("$(allocation.address)");
            default -> place.forPods() ? ofPodsNode(name) : Optional.empty();
        };
    }

    private Optional<String> ofPodsNode(String name) {
        return switch (name) {
            case "node.unique.name", "attr.unique.consul.name" -> Optional.of("$(allocation.node)");
            case "node.unique.id" -> changed(name, "$(allocation.node)", "the name of the Pod's node");
            case "NOMAD_DC",
                    "node.datacenter",
                    "attr.platform.aws.placement.availability-zone",
                    "attr.platform.gce.zone",
                    "attr.platform.azure.zone" -> changed(name, "$(allocation.zone)", "the zone of the Pod's node");
            case "attr.unique.hostname" -> usualLabel(name, "kubernetes.io/hostname");
            case "attr.cpu.arch" -> usualLabel(name, "kubernetes.io/arch");
            case "attr.kernel.name" -> usualLabel(name, "kubernetes.io/os");
            case "attr.platform.aws.instance-type", "attr.platform.gce.machine-type", "attr.platform.azure.vm-size" ->
                usualLabel(name, "node.kubernetes.io/instance-type");
            case "attr.platform.azure.location", "attr.platform.digitalocean.region" ->
                usualLabel(name, "topology.kubernetes.io/region");
            case "node.class" -> ownLabel(name, "node-class");
            case "node.pool" -> ownLabel(name, "node-pool");
            default ->
                name.startsWith(NODE_META) ? ownLabel(name, name.substring(NODE_META.length())) : Optional.empty();
        };
    }

    private Optional<String> usualLabel(String name, String label) {
        return changed(name, "$(node.label." + label + ")", "a label that Kubernetes gives the Pod's node");
    }

    private Optional<String> ownLabel(String name, String label) {
        return changed(name, "$(node.label." + label + ")", "which is empty until you give the nodes that label");
    }

    private Optional<String> changed(String name, String equivalent, String meaning) {
        notes.add("${" + name + "} becomes " + equivalent + ", " + meaning);
        return Optional.of(equivalent);
    }

    /** Its value if that is the same on every allocation, else the variable itself. */
    private String asText(String name) {
        if (name.equals("NOMAD_REGION") || name.equals("node.region")) {
            notes.add("${" + name + "} becomes \"global\", Nomad's default, since the job names no region");
            return "global";
        }
        Optional<String> value = PortVariable.named(name, place)
                .flatMap(variable -> variable.constant(place))
                .or(() -> environment.constrained(name));
        // A number is a group of a regular expression, as in a Traefik tag, and is text to Nomad too.
        if (environment.isCredential(name)) {
            notes.needsEditing("${" + name + "} holds a credential and stays as text; remove it or fill it in");
        } else if (value.isEmpty() && !name.matches("[0-9]+")) {
            notes.add("${" + name + "} " + environment.whyUnknown(name) + " and stays as text");
        }
        return value.orElse("${" + name + "}");
    }
}
