package dev.allocsync.controller.annotations;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import com.google.common.primitives.Ints;
import dev.allocsync.api.CheckSpec;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.IdentitySpec;
import dev.allocsync.api.IngressRef;
import dev.allocsync.api.ServiceRef;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.api.UpdateStrategy;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Install;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Text;
import dev.allocsync.model.Traffic;
import dev.allocsync.model.Variables;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.NameRule;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.source.CachedIngress;
import dev.allocsync.source.CachedService;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds the spec that registers a Service as consul-k8s's catalog sync would. It does no I/O. */
public final class AnnotationParser {
    private static final String SYNC = CachedService.ANNOTATION_PREFIX + "service-sync";
    private static final String NAME = CachedService.ANNOTATION_PREFIX + "service-name";
    private static final String PORT = CachedService.ANNOTATION_PREFIX + "service-port";
    private static final String TAGS = CachedService.ANNOTATION_PREFIX + "service-tags";
    private static final String WEIGHT = CachedService.ANNOTATION_PREFIX + "service-weight";
    private static final String META = CachedService.ANNOTATION_PREFIX + "service-meta-";
    private static final String IDENTITY = "allocsync.dev/identity";
    private static final String SHARED = "allocsync.dev/shared";
    private static final String STRATEGY = "allocsync.dev/update-strategy";
    private static final int MAX_MAINTENANCE = 512;
    private static final Set<String> SYSTEM_NAMESPACES = Set.of("kube-system", "kube-public");
    private static final Splitter UNESCAPED_COMMA =
            Splitter.onPattern("(?<!\\\\),").trimResults().omitEmptyStrings();

    /** A name that is refused is no bad annotation. The workload reports it, and keeps what it has. */
    private static final NameRule ANY_NAME = (field, name, isShared) -> Optional.empty();

    private final Install install;
    private final SyncOptions options;

    public AnnotationParser(Install install, SyncOptions options) {
        this.install = install;
        this.options = options;
    }

    /**
     * Judges all but what only the CRD's schema refuses.
     *
     * @param ingresses those of its namespace
     * @param existing the workload that has its name
     */
    public Judgement judge(
            String namespace,
            CachedService service,
            Collection<CachedIngress> ingresses,
            @Nullable ConsulWorkload existing) {
        WorkloadSpec spec;
        try {
            if (!isSynced(namespace, service)) {
                return new Judgement.NotSynced();
            }
            spec = specOf(namespace, service, ingresses);
        } catch (IllegalArgumentException bad) {
            return invalid(requireNonNull(bad.getMessage()), existing);
        }
        List<Problem> problems = new Resolver(install, new WorkloadKey(namespace, service.name()), spec, ANY_NAME)
                .resolve(List.of())
                .problems();
        if (!problems.isEmpty()) {
            List<String> fieldAndFlaw =
                    Splitter.on(": ").limit(2).splitToList(problems.get(0).message());
            return refusal(service, fieldAndFlaw.get(0), fieldAndFlaw.get(1), existing);
        }
        return existing == null || OwnedWorkloads.isOwned(existing)
                ? new Judgement.Synced(spec)
                : new Judgement.Refused(
                        "Conflict",
                        "the Service does not own the ConsulWorkload of its name, so its annotations are not followed; "
                                + "delete that workload, or set " + SYNC + " to false");
    }

    /** Words a flaw in a field of the Service's workload, naming an annotation as its cause only if the Service has it. */
    static Judgement.Refused refusal(
            CachedService service, String field, String flaw, @Nullable ConsulWorkload existing) {
        String own = field.replaceFirst("^(spec\\.)?services\\[0]\\.", "");
        Set<String> has = service.annotations().keySet();
        String cause;
        if (own.equals("name")) {
            cause = has.contains(NAME)
                    ? NAME + ": " + flaw
                    : "the Service's name will not do in Consul: " + flaw
                            + "; rename it, or annotate it with another name";
        } else if (own.startsWith("checks")) {
            cause = ChecksAnnotation.KEY + own.substring("checks".length()) + ": " + flaw;
        } else if (own.startsWith("tags") && has.contains(TAGS)) {
            cause = TAGS + ": " + flaw;
        } else if (own.startsWith("meta.") && has.contains(META + own.substring("meta.".length()))) {
            cause = META + own.substring("meta.".length()) + ": " + flaw;
        } else if (own.equals("meta") && has.stream().anyMatch(key -> key.startsWith(META))) {
            cause = META + "KEY: " + flaw;
        } else {
            cause = "the Service gives a workload that is refused: " + field + ": " + flaw;
        }
        return invalid(cause, existing);
    }

    private static Judgement.Refused invalid(String cause, @Nullable ConsulWorkload existing) {
        boolean hadValid = existing != null && OwnedWorkloads.isOwned(existing) && !existing.isMarkedForDeletion();
        return new Judgement.Refused(
                "InvalidAnnotation",
                cause + (hadValid ? "; the last valid annotations stay in force" : "; the Service is not registered"));
    }

    /** @throws IllegalArgumentException names an annotation that cannot be followed */
    private WorkloadSpec specOf(String namespace, CachedService service, Collection<CachedIngress> ingresses) {
        ServiceRef.Expose expose = exposeOf(service);
        boolean hasEndpoints =
                expose == ServiceRef.Expose.ENDPOINTS && service.externalName().isEmpty();
        IngressRef ingress = hasEndpoints && options.ingress() ? ingressOf(service, ingresses) : null;
        Map<String, String> meta = metaOf(namespace, service);
        if (expose == ServiceRef.Expose.NODE_PORT || (hasEndpoints && ingress == null)) {
            meta.put("external-k8s-node-name", "$(allocation.node)");
            meta.put("external-k8s-topology-zone", "$(label." + Variables.ZONE_LABEL + ")");
        }
        if (hasEndpoints && ingress == null) {
            meta.put("external-k8s-ref-name", "$(label." + Variables.REF_NAME_LABEL + ")");
            meta.put("external-k8s-ref-kind", "$(label." + Variables.REF_KIND_LABEL + ")");
        }
        // What the annotations and the install ask for comes first, and the ports take the room that is left.
        for (CachedService.Port port : service.ports()) {
            if (meta.size() + install.policy().defaultMeta().size() < ServiceSpec.MAX_META) {
                meta.putIfAbsent("port-" + port.name(), Integer.toString(port.number()));
            }
        }
        ServiceSpec only = ServiceSpec.builder(literal(nameOf(namespace, service)))
                .port(ingress == null ? portOf(service) : null)
                .tags(tagsOf(service))
                .meta(meta)
                .weights(weightsOf(service))
                .checks(checksOf(service))
                .shared(flagOf(service, SHARED).orElse(service.annotations().containsKey(NAME)))
                .build();
        boolean choosesAddress =
                expose == ServiceRef.Expose.NODE_PORT && options.nodeAddress() != ServiceRef.NodeAddress.EXTERNAL_FIRST;
        ServiceRef reference = ingress == null
                ? new ServiceRef(service.name(), expose, choosesAddress ? options.nodeAddress() : null)
                : null;
        String maintenance = Text.cut(Traffic.annotatedIn(service.annotations()).maintenance(), MAX_MAINTENANCE);
        return WorkloadSpec.builder()
                .serviceRef(reference)
                .services(List.of(only))
                .ingressRef(ingress)
                .maintenance(maintenance)
                .identity(identityOf(service))
                .updateStrategy(strategyOf(service))
                .build();
    }

    /** The first by name that has the Service at its root. */
    private @Nullable IngressRef ingressOf(CachedService service, Collection<CachedIngress> ingresses) {
        IngressRef.Expose expose =
                options.ingressAddresses() ? IngressRef.Expose.LOAD_BALANCER : IngressRef.Expose.HOST;
        return ingresses.stream()
                .filter(ingress -> ingress.isRootOf(service.name(), expose == IngressRef.Expose.HOST))
                .min(comparing(CachedIngress::name))
                .map(ingress -> new IngressRef(ingress.name(), expose, service.name()))
                .orElse(null);
    }

    private static @Nullable UpdateStrategy strategyOf(CachedService service) {
        String text = service.annotations().getOrDefault(STRATEGY, "safe");
        return switch (text) {
            case "safe" -> null;
            case "immediate" -> UpdateStrategy.IMMEDIATE;
            default ->
                throw new IllegalArgumentException(STRATEGY + ": " + Text.quote(text) + " is not safe or immediate");
        };
    }

    private List<CheckSpec> checksOf(CachedService service) {
        String text = service.annotations().get(ChecksAnnotation.KEY);
        return text == null ? List.of() : ChecksAnnotation.parse(text, install.checkTargets());
    }

    private boolean isSynced(String namespace, CachedService service) {
        if (service.isImported()
                || options.denyNamespaces().contains(namespace)
                || (service.type().equals("ClusterIP") && !options.clusterIp())) {
            return false;
        }
        return flagOf(service, SYNC)
                .orElse(options.byDefault()
                        && !SYSTEM_NAMESPACES.contains(namespace)
                        && (!service.type().equals("ExternalName") || service.hasExternalIps()));
    }

    private static Optional<Boolean> flagOf(CachedService service, String annotation) {
        return Optional.ofNullable(service.annotations().get(annotation)).map(text -> switch (text) {
            case "1", "t", "T", "true", "True", "TRUE" -> true;
            case "0", "f", "F", "false", "False", "FALSE" -> false;
            default -> throw bad(annotation, Text.quote(text) + " is not true or false");
        });
    }

    private static @Nullable IdentitySpec identityOf(CachedService service) {
        String account = service.annotations().get(IDENTITY);
        if (account != null && !account.matches(IdentitySpec.NAME)) {
            throw bad(IDENTITY, Text.quote(account) + " is not the name of a ServiceAccount");
        }
        return account == null ? null : new IdentitySpec(account);
    }

    private ServiceRef.Expose exposeOf(CachedService service) {
        if (service.hasExternalIps() || (service.type().equals("LoadBalancer") && !options.loadBalancerEndpoints())) {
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

    private List<String> tagsOf(CachedService service) {
        Stream<String> given = UNESCAPED_COMMA
                .splitToStream(service.annotations().getOrDefault(TAGS, ""))
                .map(tag -> literal(tag.replace("\\,", ",")));
        return Stream.concat(Stream.of(literal(options.tag())), given).toList();
    }

    private static Map<String, String> metaOf(String namespace, CachedService service) {
        Map<String, String> meta = new TreeMap<>(Map.of("external-k8s-ns", namespace));
        service.annotations().forEach((key, value) -> {
            if (key.startsWith(META)) {
                meta.put(key.substring(META.length()), literal(value));
            }
        });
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
        return new IllegalArgumentException(annotation + ": " + flaw);
    }

    /** consul-k8s knows no variables. */
    private static String literal(String text) {
        return text.replace("$(", "$$(");
    }
}
