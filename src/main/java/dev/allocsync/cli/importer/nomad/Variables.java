package dev.allocsync.cli.importer.nomad;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Rewrites Nomad's {@code ${...}} as text, where the job gives the value, or as a workload's {@code $(...)}. */
final class Variables {
    private static final Pattern VARIABLE = Pattern.compile("\\$\\{([A-Za-z0-9_.-]+)}");
    private static final Pattern OF_PORT = Pattern.compile("NOMAD_(HOST_|ALLOC_)?(PORT|IP|ADDR)_(.+)");
    /** Text that a workload would take for a variable or an escape. */
    private static final Pattern NEEDS_ESCAPE = Pattern.compile("(?<=\\$)\\$\\(|\\$\\((?=[a-z]+\\.)");

    private static final String META = "NOMAD_META_";

    private final ServiceScope place;
    private final Notes notes;

    Variables(ServiceScope place, Notes notes) {
        this.place = place;
        this.notes = notes;
    }

    /** For a field in which a workload has variables. */
    String template(String text) {
        StringBuilder template = new StringBuilder();
        String known = withConstants(text);
        Matcher variable = VARIABLE.matcher(known);
        int end = 0;
        while (variable.find()) {
            String before = known.substring(end, variable.start());
            // After a dollar sign, a workload's variable would be an escape.
            Optional<String> equivalent = before.endsWith("$") ? Optional.empty() : equivalent(variable.group(1));
            template.append(escape(before)).append(equivalent.orElseGet(() -> kept(variable.toMatchResult())));
            end = variable.end();
        }
        return template.append(escape(known.substring(end))).toString();
    }

    /** For a field in which it has none. */
    String constant(String text) {
        return VARIABLE.matcher(withConstants(text)).replaceAll(variable -> Matcher.quoteReplacement(kept(variable)));
    }

    List<String> templates(List<String> texts) {
        return texts.stream().map(this::template).toList();
    }

    Map<String, String> templates(Map<String, String> pairs) {
        Map<String, String> rewritten = new TreeMap<>();
        pairs.forEach((key, value) -> rewritten.put(constant(key), template(value)));
        return rewritten;
    }

    /** Two rounds, since a task's environment may itself hold variables. */
    private String withConstants(String text) {
        return substitute(substitute(text, this::fromEnvironment), this::fromJob);
    }

    static String substitute(String text, Function<String, Optional<String>> values) {
        return VARIABLE.matcher(text)
                .replaceAll(variable ->
                        Matcher.quoteReplacement(values.apply(variable.group(1)).orElse(variable.group())));
    }

    private Optional<String> fromEnvironment(String name) {
        return Optional.ofNullable(place.task()).map(task -> task.env().get(name));
    }

    private Optional<String> fromJob(String name) {
        Job job = place.job();
        if (name.startsWith(META)) {
            return meta(name.substring(META.length()));
        }
        String value = switch (name) {
            case "NOMAD_JOB_NAME" -> job.name();
            case "NOMAD_JOB_ID" -> job.id();
            case "NOMAD_GROUP_NAME" -> place.group().name();
            case "NOMAD_TASK_NAME" -> place.taskName();
            case "NOMAD_NAMESPACE" -> job.namespace().isEmpty() ? "default" : job.namespace();
            case "NOMAD_REGION", "node.region" -> job.region();
            case "NOMAD_DC", "node.datacenter" ->
                job.datacenters().size() == 1 && !job.datacenters().get(0).contains("*")
                        ? job.datacenters().get(0)
                        : "";
            case "NOMAD_ALLOC_INDEX" -> place.forPods() ? "" : "0";
            case "NOMAD_ALLOC_NAME" ->
                place.forPods() ? "" : job.id() + "." + place.group().name() + "[0]";
            default -> "";
        };
        return Optional.of(value).filter(known -> !known.isEmpty());
    }

    private Optional<String> meta(String key) {
        Job.Task task = place.task();
        return Stream.of(
                        task == null ? Map.<String, String>of() : task.meta(),
                        place.group().meta(),
                        place.job().meta())
                .flatMap(meta -> meta.entrySet().stream())
                .filter(pair ->
                        spells(key, pair.getKey()) || spells(key, pair.getKey().toUpperCase(Locale.ROOT)))
                .map(Map.Entry::getValue)
                .findFirst();
    }

    private Optional<String> equivalent(String name) {
        Matcher ofPort = OF_PORT.matcher(name);
        if (ofPort.matches()) {
            return place.ports()
                    .find(place.taskName(), label -> spells(ofPort.group(3), label))
                    .flatMap(port -> ofPort(port, requireNonNullElse(ofPort.group(1), ""), ofPort.group(2)));
        }
        return switch (name) {
            case "NOMAD_ALLOC_ID", "NOMAD_SHORT_ALLOC_ID", "NOMAD_ALLOC_NAME" ->
                changed(
                        name,
                        "$(allocation.name)",
                        place.forPods() ? "the Pod's name" : "the listed allocation's name");
            case "NOMAD_ALLOC_INDEX" ->
                changed(name, "$(label.apps.kubernetes.io/pod-index)", "which only the Pods of a StatefulSet have");
            case "node.unique.name" -> place.forPods() ? Optional.of("$(allocation.node)") : Optional.empty();
            case "attr.unique.network.ip-address" ->
                place.forPods()
                        ? changed(name, "$(allocation.address)", "the Pod's IP")
                        : Optional.of("$(allocation.address)");
            default -> Optional.empty();
        };
    }

    private Optional<String> ofPort(Ports.Port port, String side, String part) {
        if (part.equals("IP")) {
            return Optional.of("$(allocation.address)");
        }
        boolean inside = side.equals("ALLOC_") || (side.isEmpty() && part.equals("PORT"));
        boolean mapped = inside && !place.forPods() && port.given().to() > 0;
        if (!mapped && !place.ports().canUse(port)) {
            return Optional.empty();
        }
        String number = mapped
                ? Integer.toString(port.given().to())
                : "$(port." + place.ports().use(port) + ")";
        String host = requireNonNullElse(place.address(), "").contains(":")
                ? "[$(allocation.address)]:"
                : "$(allocation.address):";
        return Optional.of(part.equals("ADDR") ? host + number : number);
    }

    private Optional<String> changed(String name, String equivalent, String meaning) {
        notes.add("${" + name + "} becomes " + equivalent + ", " + meaning);
        return Optional.of(equivalent);
    }

    /** A number is a group of a regular expression, as in a Traefik tag, and is text to Nomad too. */
    private String kept(MatchResult variable) {
        if (!variable.group(1).matches("[0-9]+")) {
            notes.add(variable.group() + " has no equivalent here and stays as text");
        }
        return variable.group();
    }

    /** In a variable's name, Nomad writes {@code _} for a hyphen. */
    private static boolean spells(String inVariable, String name) {
        return inVariable.equals(name) || inVariable.equals(name.replaceAll("[^A-Za-z0-9_.]", "_"));
    }

    private static String escape(String text) {
        return NEEDS_ESCAPE.matcher(text).replaceAll(Matcher.quoteReplacement("$$("));
    }
}
