package dev.allocsync.cli.plan;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import dev.allocsync.api.Selector;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.cli.files.Document;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Install;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.source.CachedPod;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The Pods that the input would create, as the operator would see them once they run. */
final class PodTemplates {
    /** Where a Pod, a Deployment and its kin, and a CronJob have theirs. */
    private static final List<String> PLACES = List.of("", "/spec/template", "/spec/jobTemplate/spec/template");

    /** Controllers add these to their Pods, so a template cannot tell whether a selector on them matches. */
    private static final Set<String> ADDED_LABELS = Set.of(
            "pod-template-hash",
            "pod-template-generation",
            "rollouts-pod-template-hash",
            "controller-revision-hash",
            "statefulset.kubernetes.io/pod-name",
            "apps.kubernetes.io/pod-index",
            "job-name",
            "controller-uid",
            "batch.kubernetes.io/job-name",
            "batch.kubernetes.io/controller-uid",
            "batch.kubernetes.io/job-completion-index");

    private final List<Template> templates = new ArrayList<>();

    private record Template(String file, int line, String kind, WorkloadKey key, CachedPod pod) {
        @Override
        public String toString() {
            return kind + " " + Text.quote(key.name());
        }
    }

    /** Keeps the manifest's Pod template, if it has one that Kubernetes could read. */
    void add(String file, Document document, WorkloadKey key) {
        JsonNode manifest = document.tree();
        PLACES.stream()
                .map(manifest::at)
                .filter(template -> template.at("/spec/containers/0").isObject())
                .findFirst()
                .flatMap(template -> Manifest.readAs(Pod.class, running(key, template), CachedPod::of))
                .ifPresent(pod -> templates.add(new Template(
                        file,
                        document.lineOf("kind"),
                        Text.cut(manifest.path("kind").asText(), 63),
                        key,
                        pod)));
    }

    /** Why the selector is probably wrong. An input without any template gives no cause to think so. */
    Optional<String> doubtAbout(String namespace, Selector selector) {
        if (templates.isEmpty()
                || usesAddedLabel(selector)
                || matching(namespace, selector).findAny().isPresent()) {
            return Optional.empty();
        }
        String hint = templates.stream()
                .filter(template -> template.pod().matches(selector))
                .findFirst()
                .map(other -> "; " + other + " would match, but is in the namespace "
                        + other.key().namespace())
                .or(() -> nearMiss(namespace, selector))
                .orElse("");
        return Optional.of("matches no Pod template of the input" + hint);
    }

    /**
     * A warning for each template whose Pods would wait at the readiness gate for ever.
     *
     * @param selectors by namespace, those of the Pods whose gates the workloads open
     * @param unknown the namespaces with a workload of which the input does not tell that
     */
    List<Diagnostic> shutGates(ListMultimap<String, Selector> selectors, Set<String> unknown) {
        return templates.stream()
                .filter(template -> template.pod().gates().hasOurs()
                        && !unknown.contains(template.key().namespace())
                        && selectors.get(template.key().namespace()).stream()
                                .noneMatch(selector -> usesAddedLabel(selector)
                                        || template.pod().matches(selector)))
                .map(template -> new Diagnostic(
                        template.file(),
                        template.line(),
                        template.kind() + " " + Text.cut(template.key().toString(), 320),
                        "readinessGates",
                        "no workload of the input selects its Pods, so nothing opens " + CachedPod.GATE
                                + " and they never turn Ready"))
                .toList();
    }

    /** What the operator would find wrong with the Pods that the workload selects, each named by its manifest. */
    List<Diagnostic> mistakesOf(Install install, WorkloadKey key, WorkloadSpec spec, Selector selector) {
        List<Diagnostic> mistakes = new ArrayList<>();
        // The addresses are made up, so none must be refused.
        Install anyTarget = new Install(
                install.clusterId(), CheckTargets.parse("0.0.0.0/0,::/0"), install.features(), install.policy());
        matching(key.namespace(), selector)
                .filter(template -> !usesAddedLabel(selector))
                .forEach(template -> {
                    List<Allocation> pod =
                            Stream.ofNullable(template.pod().allocation()).toList();
                    new Resolver(anyTarget, key, spec)
                            .resolve(pod).allocations().stream()
                                    .flatMap(resolved -> resolved.problems().stream())
                                    .map(problem -> Diagnostic.parse(problem.message()))
                                    .map(mistake -> Diagnostic.at(
                                            mistake.field(),
                                            mistake.message()
                                                    .replace(
                                                            "allocation "
                                                                    + Text.quote(template.key()
                                                                            .name()),
                                                            template.toString())))
                                    .forEach(mistakes::add);
                });
        return mistakes;
    }

    private Stream<Template> matching(String namespace, Selector selector) {
        return templates.stream()
                .filter(template -> template.key().namespace().equals(namespace)
                        && template.pod().matches(selector));
    }

    /** The values that the namespace's templates have for a label that none has as the selector asks. */
    private Optional<String> nearMiss(String namespace, Selector selector) {
        return selector.matchLabels().keySet().stream()
                .sorted()
                .flatMap(label -> {
                    List<String> values = templates.stream()
                            .filter(template -> template.key().namespace().equals(namespace))
                            .flatMap(template ->
                                    Stream.ofNullable(template.pod().labels().get(label)))
                            .distinct()
                            .toList();
                    return values.isEmpty()
                                    || values.contains(selector.matchLabels().get(label))
                            ? Stream.<String>empty()
                            : Stream.of(" (their label " + label + " is: " + Text.cut(String.join(", ", values), 200)
                                    + ")");
                })
                .findFirst();
    }

    private static boolean usesAddedLabel(Selector selector) {
        return !Sets.intersection(ADDED_LABELS, selector.matchLabels().keySet()).isEmpty()
                || Lists.transform(selector.matchExpressions(), Selector.Requirement::key).stream()
                        .anyMatch(ADDED_LABELS::contains);
    }

    /** A Pod of the template, with a node and addresses that nothing ever connects to. */
    private static JsonNode running(WorkloadKey key, JsonNode template) {
        ObjectNode pod = JsonNodeFactory.instance.objectNode();
        ObjectNode metadata = pod.putObject("metadata").put("name", key.name()).put("uid", "");
        for (String field : List.of("labels", "annotations")) {
            template.path("metadata")
                    .path(field)
                    .properties()
                    .forEach(pair -> metadata.withObjectProperty(field)
                            .put(pair.getKey(), pair.getValue().asText("")));
        }
        ObjectNode spec = pod.putObject("spec")
                .put("nodeName", "node")
                .put("hostNetwork", template.at("/spec/hostNetwork").asBoolean());
        for (String field : List.of("containers", "initContainers")) {
            for (JsonNode container : template.path("spec").path(field)) {
                ObjectNode kept = spec.withArrayProperty(field).addObject();
                Stream.of("name", "restartPolicy", "ports")
                        .filter(container::hasNonNull)
                        .forEach(name -> kept.set(name, container.get(name)));
            }
        }
        for (JsonNode gate : template.at("/spec/readinessGates")) {
            spec.withArrayProperty("readinessGates")
                    .addObject()
                    .put("conditionType", gate.path("conditionType").asText());
        }
        pod.putObject("status").put("podIP", "192.0.2.1").put("hostIP", "192.0.2.2");
        return pod;
    }
}
