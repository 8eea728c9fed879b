package dev.allocsync.resolve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.Maps;
import com.google.common.net.HostAndPort;
import dev.allocsync.api.AddressMode;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Check;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Install;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Marks;
import dev.allocsync.model.ReadinessCheck;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One item of {@code services}, checked and parsed once for all allocations. */
final class ServiceTemplate {
    private static final Template.Rule NAME_FORM = Template.Rule.matching(
            "[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?", "is not 1 to 63 letters, digits and inner hyphens");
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

    /** Where an instance is advertised. {@code overridden} tells that the service has an address of its own. */
    record Place(String address, int port, PortRef portRef, boolean overridden) {}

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
                : mistakes.template(field + ".address", spec.address(), workload, Hosts::flawOf);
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
                    field + ".checks[" + i + "]",
                    spec.checks().get(i),
                    mistakes));
        }
        CheckList.requireDistinctNames(checks, mistakes);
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

    Scope scopeOf(Allocation allocation) {
        return new Scope(allocation, allocation.network(mode(), field + ".addressMode"));
    }

    Instance instance(Scope scope) {
        Allocation allocation = scope.allocation();
        boolean addressless = address != null && scope.network().address().isEmpty();
        String own = addressless ? "" : allocation.addressOn(scope.network(), field);
        Place place = new Place(
                address == null ? own : Hosts.canonical(address.expand(scope)),
                port.on(scope.network(), allocation, field + ".port"),
                port,
                address != null);
        Definition definition = definition(scope, place).marked(install.clusterId(), workload, allocation.name(), own);
        String id = Marks.instanceId(install.clusterId(), workload, allocation.name(), definition.name(), port.key());
        List<Check> all = CheckList.resolve(checks, id, scope, place);
        if (spec.readiness() != ServiceSpec.Readiness.NONE) {
            String container = spec.readiness() == ServiceSpec.Readiness.CONTAINER ? spec.container() : "";
            ReadinessCheck.of(id, place.address(), allocation, container, field).ifPresent(all::add);
        }
        return new Instance(id, definition, List.copyOf(all), field);
    }

    private Definition definition(Scope scope, Place place) {
        boolean canary = scope.allocation().canary();
        ServiceSpec.Weights weights = requireNonNullElse(spec.weights(), new ServiceSpec.Weights(1, 1));
        return new Definition(
                name.expand(scope),
                place.address(),
                place.port(),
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
                        value -> tagged(value.expand(scope), place.port()).orElseThrow())));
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
