package dev.allocsync.controller.annotations;

import com.google.common.base.Splitter;
import com.google.common.primitives.Ints;
import dev.allocsync.api.ServiceRef;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Install;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.source.CachedService;
import dev.allocsync.source.ServiceSource;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds the spec that registers a Service as consul-k8s's catalog sync would. It does no I/O. */
final class AnnotationParser {
    private static final String SYNC = "service-sync";
    private static final String NAME = "service-name";
    private static final String PORT = "service-port";
    private static final String TAGS = "service-tags";
    private static final String WEIGHT = "service-weight";
    private static final String META = "service-meta-";
    private static final Set<String> SYSTEM_NAMESPACES = Set.of("kube-system", "kube-public");
    private static final Splitter UNESCAPED_COMMA =
            Splitter.onPattern("(?<!\\\\),").trimResults().omitEmptyStrings();

    private final Install install;
    private final SyncOptions options;

    AnnotationParser(Install install, SyncOptions options) {
        this.install = install;
        this.options = options;
    }

    /**
     * Empty if the Service is not to be registered.
     *
     * @throws IllegalArgumentException names an annotation that cannot be followed
     */
    Optional<WorkloadSpec> of(String namespace, CachedService service) {
        if (service.isImported()
                || !isSynced(namespace, service)
                || (service.type().equals("ExternalName") && !service.hasExternalIps())) {
            return Optional.empty();
        }
        ServiceRef.Expose expose = exposeOf(service);
        ServiceSpec only = new ServiceSpec(
                literal(nameOf(namespace, service)),
                portOf(service),
                null,
                "",
                tagsOf(service),
                metaOf(namespace, service, expose),
                List.of(),
                Map.of(),
                false,
                weightsOf(service),
                Map.of(),
                null,
                List.of(),
                null,
                null,
                "");
        WorkloadSpec spec = new WorkloadSpec(
                List.of(), null, null, new ServiceRef(service.name(), expose), List.of(only), null, List.of());
        requireValid(new WorkloadKey(namespace, service.name()), spec);
        return Optional.of(spec);
    }

    private boolean isSynced(String namespace, CachedService service) {
        String text = service.annotations().get(SYNC);
        if (text == null) {
            return options.byDefault() && !SYSTEM_NAMESPACES.contains(namespace);
        }
        return switch (text) {
            case "1", "t", "T", "true", "True", "TRUE" -> true;
            case "0", "f", "F", "false", "False", "FALSE" -> false;
            default -> throw bad(SYNC, Text.quote(text) + " is not true or false");
        };
    }

    private static ServiceRef.Expose exposeOf(CachedService service) {
        if (service.hasExternalIps() || service.type().equals("LoadBalancer")) {
            return ServiceRef.Expose.LOAD_BALANCER;
        }
        return service.type().equals("NodePort") ? ServiceRef.Expose.NODE_PORT : ServiceRef.Expose.ENDPOINTS;
    }

    private String nameOf(String namespace, CachedService service) {
        String usual = options.prefix() + service.name() + (options.namespaceSuffix() ? "-" + namespace : "");
        return service.annotations().getOrDefault(NAME, usual).strip();
    }

    private static @Nullable IntOrString portOf(CachedService service) {
        String text = service.annotations().getOrDefault(PORT, "");
        if (text.isEmpty()) {
            return null;
        }
        if (text.matches("-?[0-9]+")) {
            return new IntOrString(number(PORT, text));
        }
        List<String> names = service.ports().stream()
                .map(CachedService.Port::name)
                .filter(name -> !name.isEmpty())
                .toList();
        if (!names.contains(text)) {
            throw bad(
                    PORT,
                    "the Service has no port " + Text.quote(text) + " (it has: "
                            + (names.isEmpty() ? "no named port" : String.join(", ", names)) + ")");
        }
        return new IntOrString(text);
    }

    private static List<String> tagsOf(CachedService service) {
        Stream<String> given = UNESCAPED_COMMA
                .splitToStream(service.annotations().getOrDefault(TAGS, ""))
                .map(tag -> literal(tag.replace("\\,", ",")));
        return Stream.concat(Stream.of("k8s"), given).toList();
    }

    private static Map<String, String> metaOf(String namespace, CachedService service, ServiceRef.Expose expose) {
        Map<String, String> meta = new TreeMap<>(Map.of("external-k8s-ns", namespace));
        service.ports().forEach(port -> meta.put("port-" + port.name(), Integer.toString(port.number())));
        service.annotations().forEach((key, value) -> {
            if (key.startsWith(META)) {
                meta.put(key.substring(META.length()), literal(value));
            }
        });
        if (expose != ServiceRef.Expose.LOAD_BALANCER) {
            meta.put("external-k8s-node-name", "$(allocation.node)");
            meta.put("external-k8s-topology-zone", "$(label." + ServiceSource.ZONE + ")");
        }
        if (expose == ServiceRef.Expose.ENDPOINTS) {
            meta.put("external-k8s-ref-name", "$(label." + ServiceSource.REF_NAME + ")");
            meta.put("external-k8s-ref-kind", "$(label." + ServiceSource.REF_KIND + ")");
        }
        return meta;
    }

    private static ServiceSpec.@Nullable Weights weightsOf(CachedService service) {
        String text = service.annotations().getOrDefault(WEIGHT, "");
        return text.isEmpty() ? null : new ServiceSpec.Weights(number(WEIGHT, text), null);
    }

    private static int number(String annotation, String text) {
        Integer number = Ints.tryParse(text);
        if (number == null || number < 1 || number > 65535) {
            throw bad(annotation, Text.quote(text) + " is not a number from 1 to 65535");
        }
        return number;
    }

    private static IllegalArgumentException bad(String annotation, String flaw) {
        return new IllegalArgumentException(CachedService.ANNOTATION_PREFIX + annotation + ": " + flaw);
    }

    /** consul-k8s knows no variables. */
    private static String literal(String text) {
        return text.replace("$(", "$$(");
    }

    /** Of what the operator checks, only the name and the meta can still be wrong. */
    private void requireValid(WorkloadKey key, WorkloadSpec spec) {
        List<Problem> problems =
                new Resolver(install, key, spec).resolve(List.of()).problems();
        if (!problems.isEmpty()) {
            List<String> fieldAndFlaw =
                    Splitter.on(": ").limit(2).splitToList(problems.get(0).message());
            String field = fieldAndFlaw.get(0).replace("services[0].", "");
            String annotation = field.equals("name")
                    ? NAME
                    : field.equals("meta") ? META + "KEY" : field.replaceFirst("meta\\.", META);
            throw bad(annotation, fieldAndFlaw.get(1));
        }
    }
}
