package dev.allocsync.cli.importer.nomad;

import static java.util.Objects.requireNonNullElse;

import dev.allocsync.cli.importer.output.Credentials;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The variables whose values the job itself gives. As in Nomad, a template's replace a task's {@code env}, those replace the
 * meta, and that replaces what Nomad sets; and a value may use the variables below its own kind.
 */
final class Environment {
    static final Pattern VARIABLE = Pattern.compile("\\$\\{([A-Za-z0-9_.-]+)}");

    private static final String META = "NOMAD_META_";
    private static final Pattern OF_UPSTREAM = Pattern.compile("NOMAD_UPSTREAM_(IP|PORT|ADDR)_(.+)");
    private static final Set<String> EQUALS = Set.of("", "=", "==", "is");

    /** Longer than any field of a workload. Values that repeat each other could otherwise grow without end. */
    private static final int LONGEST_VALUE = 16 * 1024;

    private final ServiceScope place;
    private final Map<String, String> env;
    private final EnvTemplates templates;
    private final Map<String, Optional<String>> filledEnv = new HashMap<>();

    Environment(ServiceScope place) {
        this.place = place;
        Job.Task task = place.task();
        this.env = task == null ? Map.of() : task.env();
        this.templates = new EnvTemplates(task == null ? List.of() : task.templates());
    }

    static String substitute(String text, Function<String, Optional<String>> values) {
        return VARIABLE.matcher(text)
                .replaceAll(variable ->
                        Matcher.quoteReplacement(values.apply(variable.group(1)).orElse(variable.group())));
    }

    /** In a variable's name, Nomad writes {@code _} for a hyphen. */
    static boolean spells(String inVariable, String name) {
        return inVariable.equals(name) || inVariable.equals(name.replaceAll("[^A-Za-z0-9_.]", "_"));
    }

    /** Leaves the variables that differ between allocations, and those that it does not know. */
    String fill(String text) {
        return substitute(text, name -> {
            if (isCredential(name)) {
                return Optional.empty();
            }
            return templates.sets(name)
                    ? templates.valueOf(name).map(value -> substitute(value, this::fromEnv))
                    : fromEnv(name);
        });
    }

    /** The end of a sentence that starts with a variable that {@link #fill} has left. */
    String whyUnknown(String name) {
        return templates.sets(name) ? "comes from a template that only Nomad can render" : "has no equivalent here";
    }

    /** The value that a constraint demands of a node's attribute. */
    Optional<String> constrained(String attribute) {
        return Stream.concat(
                        Stream.of(place.job().constraints(), place.group().constraints()),
                        place.group().tasks().stream().map(Job.Task::constraints))
                .flatMap(List::stream)
                .filter(constraint -> constraint.attribute().equals("${" + attribute + "}")
                        && EQUALS.contains(constraint.operand())
                        && !VARIABLE.matcher(constraint.value()).find())
                .map(Job.Constraint::value)
                .findFirst();
    }

    /** By its name, unless the job gives it a value that is only a flag. */
    boolean isCredential(String name) {
        Optional<String> value = templates.sets(name)
                ? templates.valueOf(name)
                : Optional.ofNullable(env.get(name)).or(() -> name.startsWith(META) ? anyMeta(name) : Optional.empty());
        return (Credentials.isName(name) && value.filter(Credentials::isFlag).isEmpty()) || name.startsWith("secret.");
    }

    /** Nomad fills one {@code env} into another only when it happens to take them in that order; this always does. */
    private Optional<String> fromEnv(String name) {
        String value = env.get(name);
        if (isCredential(name)) {
            return Optional.empty();
        }
        if (value == null) {
            return fromMeta(name);
        }
        // Within its own value, a name means what it did before.
        Optional<String> known = filledEnv.putIfAbsent(name, fromMeta(name));
        if (known != null) {
            return known;
        }
        Optional<String> filled =
                Optional.of(substitute(value, this::fromEnv)).filter(text -> text.length() <= LONGEST_VALUE);
        filledEnv.put(name, filled);
        return filled;
    }

    private Optional<String> fromMeta(String name) {
        return name.startsWith(META)
                ? meta(name)
                        .map(value -> substitute(value, inner -> inner.startsWith(META) ? meta(inner) : fromJob(inner)))
                : fromJob(name);
    }

    private Optional<String> meta(String name) {
        return isCredential(name) ? Optional.empty() : anyMeta(name);
    }

    private Optional<String> anyMeta(String name) {
        String key = name.substring(META.length());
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

    private Optional<String> fromJob(String name) {
        Job job = place.job();
        String value = switch (name) {
            case "NOMAD_JOB_NAME" -> job.name();
            case "NOMAD_JOB_ID" -> job.id();
            case "NOMAD_JOB_PARENT_ID" -> job.parentId();
            case "NOMAD_GROUP_NAME" -> place.group().name();
            case "NOMAD_TASK_NAME" -> place.taskName();
            case "NOMAD_NAMESPACE" -> job.namespace().isEmpty() ? "default" : job.namespace();
            case "NOMAD_REGION", "node.region" -> job.region();
            case "NOMAD_DC", "node.datacenter" ->
                job.datacenters().size() == 1 && !job.datacenters().get(0).contains("*")
                        ? job.datacenters().get(0)
                        : constrained("node.datacenter").orElse("");
            case "node.pool" ->
                job.nodePool().equals("all") ? "" : job.nodePool().isEmpty() ? "default" : job.nodePool();
            case "NOMAD_ALLOC_INDEX" -> place.forPods() ? "" : "0";
            case "NOMAD_ALLOC_NAME" ->
                place.forPods() ? "" : job.id() + "." + place.group().name() + "[0]";
            default -> place.task() == null ? "" : ofTask(name, place.task());
        };
        return Optional.of(value).filter(known -> !known.isEmpty()).or(() -> ofUpstream(name));
    }

    /** With Nomad's defaults, which a job that was never submitted lacks. */
    private static String ofTask(String name, Job.Task task) {
        Job.Resources resources = requireNonNullElse(task.resources(), Job.Resources.UNSET);
        // Other drivers give a task its own root, with these folders at the top.
        boolean isolated = !task.driver().equals("raw_exec");
        return switch (name) {
            case "NOMAD_CPU_LIMIT" -> limit(resources.cpu(), resources.cores() == null ? 100 : 0);
            case "NOMAD_MEMORY_LIMIT" -> limit(resources.memoryMb(), 300);
            case "NOMAD_MEMORY_MAX_LIMIT" -> limit(resources.memoryMaxMb(), 0);
            case "NOMAD_ALLOC_DIR" -> isolated ? "/alloc" : "";
            case "NOMAD_TASK_DIR" -> isolated ? "/local" : "";
            case "NOMAD_SECRETS_DIR" -> isolated ? "/secrets" : "";
            default -> "";
        };
    }

    private static String limit(@Nullable Integer given, int usual) {
        int limit = requireNonNullElse(given, usual);
        return limit == 0 ? "" : Integer.toString(limit);
    }

    private Optional<String> ofUpstream(String name) {
        Matcher variable = OF_UPSTREAM.matcher(name);
        if (!variable.matches()) {
            return Optional.empty();
        }
        return place.group().services().stream()
                .flatMap(
                        service -> Optional.ofNullable(service.connect())
                                .map(Job.Connect::sidecarService)
                                .map(Job.Sidecar::proxy)
                                .stream())
                .flatMap(proxy -> proxy.upstreams().stream())
                .filter(upstream -> spells(variable.group(2), upstream.destinationName()))
                .findFirst()
                .map(upstream -> switch (variable.group(1)) {
                    case "IP" -> "127.0.0.1";
                    case "PORT" -> Integer.toString(upstream.localBindPort());
                    default -> "127.0.0.1:" + upstream.localBindPort();
                });
    }
}
