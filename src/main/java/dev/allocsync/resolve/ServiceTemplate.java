package dev.allocsync.resolve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import com.google.common.net.HostAndPort;
import dev.allocsync.api.AddressMode;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Check;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Fingerprint;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Install;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Probe;
import dev.allocsync.model.ReadinessCheck;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One item of {@code services}, checked and parsed once for all allocations. */
final class ServiceTemplate {
    private static final Template.Rule NAME_FORM = Template.Rule.matching(
            "[A-Za-z0-9_]([A-Za-z0-9_.-]{0,253}[A-Za-z0-9_])?",
            "is not 1 to 255 letters, digits, underscores, and inner hyphens and dots");
    private static final Pattern KEY = Pattern.compile("[A-Za-z0-9_-]{1,128}");

    private final Install install;
    private final WorkloadKey workload;
    private final ServiceSpec spec;
    private final String field;
    private final Template name;
    private final PortRef port;
    private final @Nullable Template address;
    private final List<Template> tags;
    private final List<Template> canaryTags;
    private final Map<String, Template> meta;
    private final Map<String, Template> canaryMeta;
    private final Map<String, Template> taggedAddresses = new HashMap<>();
    private final List<CheckTemplate> checks = new ArrayList<>();

    /** Notes each mistake of the spec in {@code mistakes}; the template is of no use if there is any. */
    ServiceTemplate(Install install, WorkloadKey workload, WorkloadSpec whole, int index, Mistakes mistakes) {
        this.install = install;
        this.workload = workload;
        this.spec = whole.services().get(index);
        this.field = "services[" + index + "]";
        name = mistakes.template(field + ".name", spec.name(), workload, ServiceTemplate::flawOfName);
        port = mistakes.orElse(() -> PortRef.of(spec.port(), field + ".port"), PortRef.NONE);
        address = spec.address().isEmpty()
                ? null
                : mistakes.template(field + ".address", spec.address(), workload, ServiceTemplate::flawOfHost);
        tags = mistakes.templates(field + ".tags", spec.tags(), workload, Template.Rule.ANY);
        canaryTags = mistakes.templates(field + ".canaryTags", spec.canaryTags(), workload, Template.Rule.ANY);
        meta = meta(field + ".meta", spec.meta(), mistakes);
        canaryMeta = meta(field + ".canaryMeta", spec.canaryMeta(), mistakes);
        spec.taggedAddresses().forEach((key, text) -> {
            mistakes.unless(
                    KEY.matcher(key).matches(),
                    field + ".taggedAddresses",
                    "the name " + Text.quote(key) + " is not 1 to 128 letters, digits, - and _");
            taggedAddresses.put(
                    key,
                    mistakes.template(
                            field + ".taggedAddresses." + key,
                            text,
                            workload,
                            value -> tagged(value, 0).isPresent()
                                    ? Optional.empty()
                                    : Optional.of("is not host or host:port")));
        });
        mistakes.unless(
                address == null || mode() == AddressMode.AUTO, field + ".address", "works only with addressMode auto");
        if (spec.readiness() == ServiceSpec.Readiness.CONTAINER) {
            mistakes.unless(!spec.container().isEmpty(), field + ".container", "is required with readiness: container");
            mistakes.unless(whole.serviceRef() == null, field + ".readiness", "container works only with podSelector");
        }
        for (int i = 0; i < spec.checks().size(); i++) {
            checks.add(new CheckTemplate(
                    install,
                    workload,
                    whole,
                    spec,
                    port,
                    field + ".checks[" + i + "]",
                    spec.checks().get(i),
                    mistakes));
        }
        requireDistinctCheckNames(mistakes);
    }

    String field() {
        return field;
    }

    List<CheckTemplate> checks() {
        return checks;
    }

    /** The name and port, unless the name differs between allocations. */
    Optional<String> nameAndPort() {
        return name.constant().map(text -> text.toLowerCase(Locale.ROOT) + ":" + port.key());
    }

    boolean followsReadiness() {
        return spec.readiness() != ServiceSpec.Readiness.NONE;
    }

    /** Its name on each allocation that gives it one. */
    Stream<String> namesOn(List<Allocation> allocations) {
        return name.constant()
                .map(Stream::of)
                .orElseGet(() -> allocations.stream().flatMap(allocation -> {
                    try {
                        return Stream.of(name.expand(scopeOf(allocation)));
                    } catch (Mistake nameless) {
                        return Stream.empty();
                    }
                }));
    }

    Scope scopeOf(Allocation allocation) {
        return new Scope(allocation, mode(), field + ".addressMode");
    }

    Instance instance(Scope scope) {
        Allocation allocation = scope.allocation();
        boolean addressless = address != null && scope.network().address().isEmpty();
        String own = addressless ? "" : scope.addressOn(scope.network(), field);
        String host = address == null ? own : Hosts.canonical(address.expand(scope));
        Definition definition = definition(scope, host, port.on(scope.network(), allocation, field + ".port"))
                .marked(install.clusterId(), workload, allocation.name(), own);
        String id = Marks.instanceId(install.clusterId(), workload, allocation.name(), definition.name(), port.key());
        List<Check> all = checksOf(id, definition, scope);
        if (followsReadiness() && !(allocation.origin() instanceof Origin.Listed)) {
            String container = spec.readiness() == ServiceSpec.Readiness.CONTAINER ? spec.container() : "";
            if (!container.isEmpty() && allocation.origin() instanceof Origin.Pod pod) {
                scope.requireContainer(pod, container, field + ".container");
            }
            all.add(ReadinessCheck.of(id, host, allocation, container, field));
        }
        return new Instance(id, definition, List.copyOf(all), field);
    }

    private Definition definition(Scope scope, String host, int number) {
        boolean canary = scope.allocation().canary();
        ServiceSpec.Weights weights = requireNonNullElse(spec.weights(), new ServiceSpec.Weights(1, 1));
        return new Definition(
                name.expand(scope),
                host,
                number,
                List.copyOf(Template.expand(canary && !canaryTags.isEmpty() ? canaryTags : tags, scope).stream()
                        .filter(tag -> !tag.isEmpty())
                        .toList()),
                Map.copyOf(Maps.transformValues(
                        canary && !spec.canaryMeta().isEmpty() ? canaryMeta : meta, value -> value.expand(scope))),
                spec.enableTagOverride(),
                requireNonNullElse(weights.passing(), 1),
                requireNonNullElse(weights.warning(), 1),
                Map.copyOf(Maps.transformValues(
                        taggedAddresses,
                        value -> tagged(value.expand(scope), number).orElseThrow())));
    }

    private void requireDistinctCheckNames(Mistakes mistakes) {
        Set<String> seen = new HashSet<>();
        for (CheckTemplate check : checks) {
            check.name()
                    .constant()
                    .filter(text -> !text.isEmpty())
                    .ifPresent(text -> mistakes.unless(
                            seen.add(text),
                            check.field() + ".name",
                            "another check of the service is named " + Text.quote(text)));
        }
    }

    /** Gives the checks of one instance their names and IDs. */
    private List<Check> checksOf(String instanceId, Definition definition, Scope scope) {
        List<String> given =
                checks.stream().map(template -> template.name().expand(scope)).toList();
        Set<String> names = new HashSet<>(given);
        Multiset<String> hashes = HashMultiset.create();
        List<Check> all = new ArrayList<>();
        for (int i = 0; i < checks.size(); i++) {
            CheckTemplate template = checks.get(i);
            String checkName = given.get(i);
            if (!checkName.isEmpty() && given.indexOf(checkName) < i) {
                throw Mistake.on(
                        scope.allocation(),
                        template.field() + ".name",
                        "gives " + Text.quote(checkName) + ", the name of another check");
            }
            Probe.Periodic probe = template.probe(scope, definition);
            // A made-up name stays out of the hash: it shifts when an earlier check is removed.
            String hash = CheckTemplate.fingerprint(checkName, probe, definition)
                    .with("fragment", template.fragment())
                    .with("notes", template.notes())
                    .hash();
            int twins = hashes.add(hash, 1);
            String id = Marks.checkId(
                    instanceId,
                    twins == 0
                            ? hash
                            : new Fingerprint()
                                    .with("twin", hash)
                                    .with("ordinal", twins, 0)
                                    .hash());
            all.add(template.check(
                    id, checkName.isEmpty() ? freeName(template.typeWord() + " check", names) : checkName, probe));
        }
        return all;
    }

    private static String freeName(String stem, Set<String> taken) {
        String checkName = stem;
        for (int ordinal = 2; !taken.add(checkName); ordinal++) {
            checkName = stem + " " + ordinal;
        }
        return checkName.intern();
    }

    private AddressMode mode() {
        return requireNonNullElse(spec.addressMode(), AddressMode.AUTO);
    }

    private Map<String, Template> meta(String metaField, Map<String, String> pairs, Mistakes mistakes) {
        Map<String, Template> templates = new HashMap<>();
        pairs.forEach((key, text) -> {
            mistakes.unless(
                    KEY.matcher(key).matches(),
                    metaField,
                    "the key " + Text.quote(key) + " is not 1 to 128 letters, digits, - and _");
            mistakes.unless(
                    !key.startsWith("consul-") && !key.startsWith("allocsync-"),
                    metaField,
                    "the key " + Text.quote(key) + " is reserved, like all that start with consul- or allocsync-");
            templates.put(
                    key,
                    mistakes.template(
                            metaField + "." + Text.cut(key, 128),
                            text,
                            workload,
                            value -> value.getBytes(UTF_8).length <= 512
                                    ? Optional.empty()
                                    : Optional.of("is longer than 512 bytes")));
        });
        templates.remove(Marks.SOURCE);
        return templates;
    }

    private static Optional<String> flawOfHost(String host) {
        return Hosts.isValid(host) ? Optional.empty() : Optional.of(Scope.NO_HOST);
    }

    private static Optional<String> flawOfName(String name) {
        return name.equalsIgnoreCase("consul") || name.equalsIgnoreCase("allocsync")
                ? Optional.of("is a reserved name")
                : NAME_FORM.flawOf(name);
    }

    private static Optional<Definition.TaggedAddress> tagged(String text, int servicePort) {
        try {
            HostAndPort parsed = HostAndPort.fromString(text);
            return Optional.of(parsed.getHost())
                    .filter(Hosts::isValid)
                    .map(host ->
                            new Definition.TaggedAddress(Hosts.canonical(host), parsed.getPortOrDefault(servicePort)));
        } catch (IllegalArgumentException malformed) {
            return Optional.empty();
        }
    }
}
