package dev.allocsync.resolve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import com.google.common.net.HostAndPort;
import dev.allocsync.api.AddressMode;
import dev.allocsync.api.IpFamily;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Check;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Fingerprint;
import dev.allocsync.model.Health;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Install;
import dev.allocsync.model.Instance;
import dev.allocsync.model.MaintenanceCheck;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Problem;
import dev.allocsync.model.ReadinessCheck;
import dev.allocsync.model.Source;
import dev.allocsync.model.TagCheck;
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
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One item of {@code services}, checked and parsed once for all allocations. */
final class ServiceTemplate {
    static final String DEFAULT_TAGS = "ALLOCSYNC_DEFAULT_TAGS";
    static final String DEFAULT_META = "ALLOCSYNC_DEFAULT_META";

    /** Consul takes any name. These can stand in a URL's path, where Consul would tidy a dot or a slash after a slash. */
    private static final Template.Rule NAME_FORM = Template.Rule.matching(
            "(?!.*/[./])[A-Za-z0-9_]([A-Za-z0-9_.:/@+=~-]{0,253}[A-Za-z0-9_])?",
            "is not 1 to 255 letters, digits, underscores, and inner characters of -.:/@+=~");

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
    private final List<Template> defaultTags;
    private final Map<String, Template> meta;
    private final Map<String, Template> canaryMeta;
    private final Map<String, Template> taggedAddresses = new HashMap<>();
    private final List<CheckTemplate> checks = new ArrayList<>();
    private final TagTemplates setTags;
    private final List<Template.Use> uses;

    /** Notes each mistake of the spec in {@code parser}; the template is of no use if there is any. */
    ServiceTemplate(Install install, WorkloadKey workload, WorkloadSpec whole, int index, FieldParser parser) {
        this.install = install;
        this.workload = workload;
        this.spec = whole.services().get(index);
        this.field = "services[" + index + "]";
        Source source = Source.of(whole);
        name = parser.template(field + ".name", spec.name(), ServiceTemplate::flawOfName);
        port = parser.orElse(() -> PortRef.of(spec.port(), field + ".port"), PortRef.NONE);
        address = spec.address().isEmpty()
                ? null
                : parser.template(field + ".address", spec.address(), ServiceTemplate::flawOfHost);
        tags = parser.templates(field + ".tags", spec.tags(), Template.Rule.ANY);
        canaryTags = parser.templates(field + ".canaryTags", spec.canaryTags(), Template.Rule.ANY);
        defaultTags = parser.templates(DEFAULT_TAGS, install.policy().defaultTags(), Template.Rule.ANY);
        meta = withDefaults(field + ".meta", spec.meta(), parser);
        canaryMeta =
                spec.canaryMeta().isEmpty() ? Map.of() : withDefaults(field + ".canaryMeta", spec.canaryMeta(), parser);
        spec.taggedAddresses().forEach((key, text) -> {
            parser.unless(
                    KEY.matcher(key).matches(),
                    field + ".taggedAddresses",
                    "the name " + Text.quote(key) + " is not 1 to 128 letters, digits, - and _");
            taggedAddresses.put(
                    key,
                    parser.template(
                            field + ".taggedAddresses." + key,
                            text,
                            value -> tagged(value, 0).isPresent()
                                    ? Optional.empty()
                                    : Optional.of("is not host or host:port")));
        });
        parser.unless(
                address == null || mode() == AddressMode.AUTO, field + ".address", "works only with addressMode auto");
        parser.unless(
                address == null || spec.ipFamilies().isEmpty(), field + ".ipFamilies", "works only without address");
        if (spec.readiness() == ServiceSpec.Readiness.CONTAINER) {
            parser.unless(!spec.container().isEmpty(), field + ".container", "is required with readiness: container");
            parser.unless(
                    source.podSelector().isPresent() || !source.needsCluster(),
                    field + ".readiness",
                    "container works only with podSelector");
        }
        for (int i = 0; i < spec.checks().size(); i++) {
            checks.add(new CheckTemplate(
                    install,
                    workload,
                    source,
                    spec,
                    port,
                    field + ".checks[" + i + "]",
                    spec.checks().get(i),
                    parser));
        }
        requireDistinctCheckNames(parser);
        setTags = new TagTemplates(field, spec, parser);
        uses = parser.uses().toList();
    }

    String field() {
        return field;
    }

    List<CheckTemplate> checks() {
        return checks;
    }

    List<Template.Use> uses() {
        return uses;
    }

    /** The name, unless it differs between allocations. */
    Optional<String> constantName() {
        return name.constant();
    }

    /** @param given its name on all allocations, or on one */
    Optional<Problem> refusalUnder(NameRule rule, String given) {
        return rule.refusalOf(field + ".name", given, spec.shared());
    }

    boolean hasPort() {
        return !port.equals(PortRef.NONE);
    }

    /** Empty for each allocation's primary one. */
    List<IpFamily> families() {
        return spec.ipFamilies().stream().distinct().toList();
    }

    /** How many instances it gives an allocation at most. */
    int instancesEach() {
        return Math.max(1, families().size());
    }

    /** The name and port, unless the name differs between allocations. */
    Optional<String> nameAndPort() {
        return name.constant().map(text -> text.toLowerCase(Locale.ROOT) + ":" + port.key());
    }

    boolean followsReadiness() {
        return spec.readiness() != ServiceSpec.Readiness.NONE;
    }

    /** See {@link Resolver#mayAccept}. */
    boolean mayAccept(String serviceName, String checkName, Health status) {
        if (!name.constant().orElse(serviceName).equalsIgnoreCase(serviceName)) {
            return false;
        }
        Set<String> taken = new HashSet<>();
        checks.forEach(check -> check.name().constant().ifPresent(taken::add));
        for (CheckTemplate check : checks) {
            boolean mayBeIt = check.name()
                    .constant()
                    .map(given ->
                            checkName.equals(given.isEmpty() ? freeName(check.typeWord() + " check", taken) : given))
                    .orElse(!taken.contains(checkName) && !checkName.equals(ReadinessCheck.NAME));
            if (mayBeIt && Check.accepts(check.onUpdate(), status)) {
                return true;
            }
        }
        return false;
    }

    /** Its name on each allocation that gives it one. */
    Stream<String> namesOn(List<Allocation> allocations) {
        return name.constant()
                .map(Stream::of)
                .orElseGet(() -> allocations.stream().flatMap(allocation -> {
                    try {
                        return Stream.of(name.expand(scopeOf(allocation, null)));
                    } catch (Mistake nameless) {
                        return Stream.empty();
                    }
                }));
    }

    /** One for each instance that it gives the allocation. A DNS name has no family, and is registered whichever is asked. */
    List<Scope> scopesOf(Allocation allocation) {
        if (port.isRepeatedOn(allocation) || !FirstHand.allows(allocation, spec)) {
            return List.of();
        }
        Scope primary = scopeOf(allocation, null);
        IpFamily own = spec.ipFamilies().isEmpty()
                ? null
                : Hosts.familyOf(primary.network().address());
        if (own == null) {
            return List.of(primary);
        }
        IpFamily other = Hosts.familyOf(primary.network().otherAddress());
        return Stream.of(own, other)
                .filter(family -> family != null && spec.ipFamilies().contains(family))
                .map(family -> family == own ? primary : scopeOf(allocation, family))
                .toList();
    }

    /** Whether the allocation gives no instance because it is in none of the IP families that are asked. */
    boolean missesFamilyOf(Allocation allocation) {
        return !spec.ipFamilies().isEmpty()
                && !port.isRepeatedOn(allocation)
                && FirstHand.allows(allocation, spec)
                && scopesOf(allocation).isEmpty();
    }

    private Scope scopeOf(Allocation allocation, @Nullable IpFamily family) {
        return new Scope(allocation, mode(), field + ".addressMode", family);
    }

    Instance instance(Scope scope) {
        Allocation allocation = scope.allocation();
        boolean addressless = address != null && scope.network().address().isEmpty();
        String own = addressless ? "" : scope.addressOn(scope.network(), field);
        String host = address == null ? own : Hosts.canonical(address.expand(scope));
        Definition definition = definition(scope, host, port.on(scope.network(), allocation, field + ".port"))
                .marked(install.clusterId(), workload, allocation.name(), own);
        String id = Marks.instanceId(
                install.clusterId(), workload, allocation.name(), definition.name(), port.key(), scope.otherFamily());
        List<Check> all = checksOf(id, definition, scope);
        List<TagCheck> tagChecks = setTags.takeFrom(all, definition, scope);
        if (followsReadiness() && allocation.origin().hasReadiness()) {
            String container = spec.readiness() == ServiceSpec.Readiness.CONTAINER ? spec.container() : "";
            if (!container.isEmpty() && allocation.origin() instanceof Origin.Pod pod) {
                scope.requireContainer(pod, container, field + ".container");
            }
            all.add(ReadinessCheck.of(
                    id,
                    host,
                    allocation,
                    container,
                    field,
                    () -> FirstHand.readinessOf(allocation, definition, all, install.checkTargets())));
        }
        String maintenance = allocation.traffic().maintenance();
        if (!maintenance.isEmpty()) {
            all.add(MaintenanceCheck.of(id, maintenance, field));
        }
        return new Instance(id, definition, List.copyOf(all), tagChecks, field);
    }

    /** The checks that it would give the allocation, but for any with a mistake. */
    List<Check> soundChecksOn(Allocation allocation) {
        try {
            return scopesOf(allocation).stream()
                    .flatMap(scope -> instance(scope).checks().stream())
                    .toList();
        } catch (Mistake mistake) {
            return mistake.soundChecks();
        }
    }

    private Definition definition(Scope scope, String host, int number) {
        boolean canary = scope.allocation().canary();
        Integer ownWeight = scope.allocation().traffic().ownWeight();
        return new Definition(
                name.expand(scope),
                host,
                number,
                tagsOn(scope),
                Template.expand(canary && !spec.canaryMeta().isEmpty() ? canaryMeta : meta, scope),
                spec.enableTagOverride(),
                ownWeight != null ? ownWeight : weight(canary, ServiceSpec.Weights::passing),
                weight(canary, ServiceSpec.Weights::warning),
                Map.copyOf(Maps.transformValues(
                        Template.expand(taggedAddresses, scope),
                        value -> tagged(value, number).orElseThrow())));
    }

    private List<String> tagsOn(Scope scope) {
        List<String> own =
                Template.expand(scope.allocation().canary() && !canaryTags.isEmpty() ? canaryTags : tags, scope);
        Stream<String> added =
                Template.expand(defaultTags, scope).stream().distinct().filter(tag -> !own.contains(tag));
        return List.copyOf(
                Stream.concat(own.stream(), added).filter(tag -> !tag.isEmpty()).toList());
    }

    private int weight(boolean canary, Function<ServiceSpec.Weights, @Nullable Integer> which) {
        return Optional.ofNullable(canary ? spec.canaryWeights() : null)
                .map(which)
                .or(() -> Optional.ofNullable(spec.weights()).map(which))
                .orElse(1);
    }

    private void requireDistinctCheckNames(FieldParser parser) {
        Set<String> seen = new HashSet<>();
        for (CheckTemplate check : checks) {
            check.name()
                    .constant()
                    .filter(text -> !text.isEmpty())
                    .ifPresent(text -> parser.unless(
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
        Mistake mistake = null;
        for (int i = 0; i < checks.size(); i++) {
            CheckTemplate template = checks.get(i);
            String checkName = given.get(i);
            if (!checkName.isEmpty() && given.indexOf(checkName) < i) {
                throw Mistake.on(
                        scope.allocation(),
                        template.field() + ".name",
                        "gives " + Text.quote(checkName) + ", the name of another check");
            }
            Probe.Periodic probe;
            try {
                probe = template.probe(scope, definition);
            } catch (Mistake ofCheck) {
                mistake = mistake == null ? ofCheck : mistake;
                continue;
            }
            String notes = template.notesOn(scope);
            // A made-up name stays out of the hash: it shifts when an earlier check is removed.
            String hash = CheckTemplate.fingerprint(checkName, probe, definition)
                    .with("fragment", template.fragment())
                    .with("notes", notes)
                    .with("setsTag", template.setsTag())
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
                    id,
                    checkName.isEmpty() ? freeName(template.typeWord() + " check", names) : checkName,
                    probe,
                    notes));
        }
        if (mistake != null) {
            throw mistake.leaving(all);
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

    /** A default gives way to the service's own pairs, also where Consul has no room for both. */
    private Map<String, Template> withDefaults(String metaField, Map<String, String> own, FieldParser parser) {
        Map<String, Template> all = meta(metaField, own, parser);
        install.policy().defaultMeta().forEach((key, text) -> {
            if (!own.containsKey(key) && all.size() < ServiceSpec.MAX_META) {
                all.putAll(meta(DEFAULT_META, Map.of(key, text), parser));
            } else if (!own.containsKey(key)) {
                parser.notice(metaField, "leaves no room for the install's default " + Text.quote(key));
            }
        });
        return all;
    }

    static Map<String, Template> meta(String metaField, Map<String, String> pairs, FieldParser parser) {
        Map<String, Template> templates = new HashMap<>();
        pairs.forEach((key, text) -> {
            parser.unless(
                    KEY.matcher(key).matches(),
                    metaField,
                    "the key " + Text.quote(key) + " is not 1 to 128 letters, digits, - and _");
            parser.unless(
                    !key.startsWith("consul-") && !key.startsWith("allocsync-"),
                    metaField,
                    "the key " + Text.quote(key) + " is reserved, like all that start with consul- or allocsync-");
            templates.put(
                    key,
                    parser.template(
                            metaField + "." + Text.cut(key, 128),
                            text,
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
