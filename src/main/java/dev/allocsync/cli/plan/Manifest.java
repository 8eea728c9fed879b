package dev.allocsync.cli.plan;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.cli.files.Document;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;

/** A ConsulWorkload in a file, and what the API server and the operator would say of it. */
final class Manifest {
    private static final String KIND = HasMetadata.getKind(ConsulWorkload.class);
    private static final String GROUP = HasMetadata.getGroup(ConsulWorkload.class);
    private static final int ETCD_BYTES = 1536 * 1024;
    private static final int ANNOTATION_BYTES = 256 * 1024;

    private static final ObjectMapper JSON = JsonMapper.builder()
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .build();

    private final String file;
    private final Document document;
    private final WorkloadKey key;
    private final JsonNode tree;
    /** Why the API server would refuse it. Fields are from the manifest's root. */
    private final List<Diagnostic> violations = new ArrayList<>();

    private final List<String> unreadable = new ArrayList<>();
    private final int bytes;

    Manifest(String file, Document document, WorkloadKey key) {
        this.file = file;
        this.document = document;
        this.key = key;
        tree = document.tree().deepCopy();
        if (!document.repeatedKeys().isEmpty()) {
            findRepeatedKeys("", document.tree(), document.repeatedKeys());
        }
        bytes = tree.toString().getBytes(UTF_8).length;
        if (bytes > ETCD_BYTES) {
            violations.add(
                    Diagnostic.at("spec", "is larger than the 1.5 MiB that Kubernetes stores; split the workload"));
            unreadable.add("spec");
        } else {
            SchemaCheck check = SchemaCheck.of(tree, Schemas.MANIFEST);
            violations.addAll(check.errors);
            unreadable.addAll(check.unreadable);
        }
    }

    /** For a workload that is not written in the file, but made from what is on that line. */
    static Manifest of(String file, int line, WorkloadKey key, WorkloadSpec spec) {
        ObjectNode tree = JSON.createObjectNode()
                .put("apiVersion", HasMetadata.getApiVersion(ConsulWorkload.class))
                .put("kind", KIND);
        tree.putObject("metadata").put("name", key.name());
        tree.set("spec", JSON.valueToTree(spec));
        return new Manifest(file, Document.of(line, tree), key);
    }

    /** The operator's view of a resource of another kind. Empty if it lacks what the API server would insist on. */
    static <R, V> Optional<V> readAs(Class<R> kind, JsonNode tree, Function<R, V> view) {
        try {
            return Optional.of(view.apply(JSON.convertValue(tree, kind)));
        } catch (RuntimeException malformed) {
            return Optional.empty();
        }
    }

    /** Either sign is enough, so that a typing error in the other is reported and not skipped as another kind. */
    static boolean isMeant(JsonNode tree) {
        return tree.isArray()
                ? tree.valueStream().anyMatch(Manifest::isMeant)
                : tree.path("kind").asText().equalsIgnoreCase(KIND)
                        || tree.path("apiVersion").asText().startsWith(GROUP + "/");
    }

    WorkloadKey key() {
        return key;
    }

    String file() {
        return file;
    }

    int line() {
        return document.line();
    }

    /** With its metadata alone, which says who owns it. */
    Optional<ConsulWorkload> resource() {
        return readAs(
                ConsulWorkload.class,
                JSON.createObjectNode().set("metadata", tree.get("metadata")),
                Function.identity());
    }

    boolean isAdmitted() {
        return violations.isEmpty();
    }

    /** The spec, in which a service or allocation that cannot be read has a harmless stand-in at its index. */
    Optional<WorkloadSpec> spec() {
        List<String> left =
                unreadable.stream().filter(field -> isWithin(field, "spec")).collect(toCollection(ArrayList::new));
        ObjectNode spec = tree.path("spec") instanceof ObjectNode given ? given.deepCopy() : JSON.createObjectNode();
        for (String list : List.of("services", "allocations")) {
            for (int i = 0; spec.get(list) instanceof ArrayNode items && i < items.size(); i++) {
                String item = "spec." + list + "[" + i + "]";
                if (left.removeIf(field -> isWithin(field, item))) {
                    items.set(i, JSON.createObjectNode().put("name", "unreadable-" + i));
                }
            }
        }
        return left.isEmpty() ? Optional.of(JSON.convertValue(spec, WorkloadSpec.class)) : Optional.empty();
    }

    /** Those without an error, which would else be reported once more for each service. */
    List<Allocation> listedAllocations(WorkloadSpec spec) {
        List<Allocation> all = Allocation.listedIn(spec);
        return IntStream.range(0, all.size())
                .filter(index ->
                        violations.stream().noneMatch(one -> isWithin(one.field(), "spec.allocations[" + index + "]")))
                .mapToObj(all::get)
                .toList();
    }

    /** The API server's objections, then the operator's to other fields, then what the rest of the input shows of others. */
    List<Diagnostic> errors(Desired desired, List<Diagnostic> fromInput) {
        List<Diagnostic> errors = violations.stream()
                .map(one -> placed(one.field(), one.field().replaceFirst("^spec\\.", ""), one.message()))
                .collect(toCollection(ArrayList::new));
        Set<String> refused = errors.stream().map(Diagnostic::field).collect(toSet());
        desired.allProblems()
                .map(problem -> placed(Diagnostic.parse(problem.message())))
                .filter(one -> !refused.contains(one.field()) && !isOfAStandIn(one.field()))
                .forEach(errors::add);
        Set<String> named = errors.stream().map(Diagnostic::field).collect(toCollection(HashSet::new));
        fromInput.stream()
                .filter(one -> named.add(one.field()))
                .map(this::placed)
                .forEach(errors::add);
        return errors;
    }

    /** The install's list of names would refuse the name that {@link #spec} makes up. */
    private boolean isOfAStandIn(String field) {
        String service = "spec." + field.replaceFirst("\\.name$", "");
        return service.matches("spec\\.services\\[[0-9]+]")
                && unreadable.stream().anyMatch(one -> isWithin(one, service));
    }

    List<Diagnostic> warnings(Desired desired) {
        List<Diagnostic> warnings = desired.notices().stream()
                .map(notice -> placed(Diagnostic.parse(notice)))
                .collect(toCollection(ArrayList::new));
        if (bytes > ANNOTATION_BYTES && bytes <= ETCD_BYTES) {
            warnings.add(placed(Diagnostic.general("is larger than 256 KiB, so it needs kubectl apply --server-side")));
        }
        return warnings;
    }

    /** @param finding about a field from within {@code spec}, or about the whole */
    Diagnostic placed(Diagnostic finding) {
        return placed(finding.field().isEmpty() ? "" : "spec." + finding.field(), finding.field(), finding.message());
    }

    private Diagnostic placed(String fromRoot, String field, String message) {
        return new Diagnostic(
                file,
                document.lineOf(fromRoot),
                Text.cut(key.namespace() + "/" + (key.name().isEmpty() ? "(no name)" : key.name()), 320),
                field,
                message);
    }

    private static boolean isWithin(String field, String outer) {
        return field.equals(outer) || field.startsWith(outer + ".") || field.startsWith(outer + "[");
    }

    @SuppressWarnings("ReferenceEquality") // An equal mapping elsewhere has no repeated key.
    private void findRepeatedKeys(String field, JsonNode node, List<Document.RepeatedKey> repeated) {
        String prefix = field.isEmpty() ? "" : field + ".";
        for (Document.RepeatedKey one : node.isObject()
                ? repeated.subList(0, Math.min(repeated.size(), 100))
                : List.<Document.RepeatedKey>of()) {
            if (one.mapping() == node) {
                violations.add(Diagnostic.at(
                        prefix + one.key(),
                        "is given again on line " + one.line() + ", and kubectl would drop the first without a word"));
            }
        }
        node.properties().forEach(pair -> findRepeatedKeys(prefix + pair.getKey(), pair.getValue(), repeated));
        for (int i = 0; node.isArray() && i < node.size(); i++) {
            findRepeatedKeys(field + "[" + i + "]", node.get(i), repeated);
        }
    }
}
