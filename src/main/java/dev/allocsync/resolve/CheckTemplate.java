package dev.allocsync.resolve;

import static java.util.Map.entry;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.Comparators;
import com.google.common.net.InetAddresses;
import dev.allocsync.api.AddressMode;
import dev.allocsync.api.CheckRestart;
import dev.allocsync.api.CheckSpec;
import dev.allocsync.api.OnUpdate;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Check;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Fingerprint;
import dev.allocsync.model.Health;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Install;
import dev.allocsync.model.Network;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Schedule;
import dev.allocsync.model.Source;
import dev.allocsync.model.Target;
import dev.allocsync.model.Text;
import dev.allocsync.model.UnverifiedRedirects;
import dev.allocsync.model.WorkloadKey;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One item of {@code checks}, with its service's defaults, checked and parsed once for all allocations. */
final class CheckTemplate {
    static final Duration INTERVAL = Duration.ofSeconds(10);
    static final Duration TIMEOUT = Duration.ofSeconds(2);
    private static final Duration SHORTEST = Duration.ofMillis(100);
    private static final Duration CENTURY = Duration.ofDays(36500);
    private static final CheckRestart UNSET = new CheckRestart(null, "", null);

    private final Install install;
    private final WorkloadKey workload;
    private final CheckSpec spec;
    private final ServiceSpec service;
    private final String field;
    private final Template name;
    private final Template notes;
    private final Schedule schedule;
    private final PortRef port;
    private final Check.@Nullable Restart restart;
    private final @Nullable RequestTemplate request;
    private final List<Template> command = new ArrayList<>();

    CheckTemplate(
            Install install,
            WorkloadKey workload,
            Source source,
            ServiceSpec service,
            PortRef servicePort,
            String field,
            CheckSpec spec,
            FieldParser parser) {
        this.install = install;
        this.workload = workload;
        this.spec = spec;
        this.service = service;
        this.field = field;
        name = parser.template(field + ".name", spec.name(), Template.Rule.ANY);
        notes = parser.template(field + ".notes", spec.notes(), Template.Rule.ANY);
        schedule = new Schedule(
                period(field + ".interval", spec.interval(), INTERVAL, parser),
                period(field + ".timeout", spec.timeout(), TIMEOUT, parser),
                spec.successBeforePassing(),
                spec.failuresBeforeWarning(),
                spec.failuresBeforeCritical());
        PortRef ownPort = parser.orElse(() -> PortRef.of(spec.port(), field + ".port"), PortRef.NONE);
        port = ownPort.equals(PortRef.NONE) ? servicePort : ownPort;
        restart = setsTag() ? null : restart(parser);
        request = spec.type() == CheckSpec.Type.HTTP ? new RequestTemplate(field, spec, parser) : null;
        if (!spec.headerFrom().isEmpty()) {
            parser.unless(request != null, field + ".headerFrom", "works only in an http check");
            if (request != null && !install.features().contains(Feature.SECRETS)) {
                parser.add(Feature.SECRETS.offFor(field + ".headerFrom"));
            }
        }
        if (spec.type().runsInPod()) {
            boolean hasPods = source.podSelector().isPresent();
            parser.unless(hasPods, field + ".type", "script works only with podSelector");
            parser.unless(!spec.command().isEmpty(), field + ".command", "is required for a script check");
            if (hasPods && !install.features().contains(Feature.EXEC)) {
                parser.add(Problem.at(
                        Reason.FEATURE_DISABLED, field, "script checks are off; add exec to ALLOCSYNC_FEATURES"));
            }
            command.add(parser.template(field + ".command", spec.command(), Template.Rule.ANY));
            command.addAll(parser.templates(field + ".args", spec.args(), Template.Rule.ANY));
        } else {
            parser.unless(
                    spec.port() != null || service.port() != null || source.hasDefaultPort(),
                    field + ".port",
                    "is required, since the service has no port");
        }
        ignoredFields()
                .forEach(ignored ->
                        parser.notice(field + "." + ignored, "is ignored, since the check's type is " + typeWord()));
    }

    /** Those that are set though they belong to another type. */
    private Stream<String> ignoredFields() {
        Set<String> own = switch (spec.type()) {
            case HTTP ->
                Set.of(
                        "path",
                        "protocol",
                        "method",
                        "header",
                        "body",
                        "disableRedirects",
                        "tlsSkipVerify",
                        "tlsServerName");
            case TCP -> Set.of();
            case GRPC -> Set.of("tlsSkipVerify", "tlsServerName", "grpcService", "grpcUseTLS");
            case SCRIPT -> Set.of("command", "args", "container");
        };
        return Stream.of(
                        entry("path", !spec.path().isEmpty()),
                        entry("protocol", spec.protocol() != null),
                        entry("method", !spec.method().isEmpty()),
                        entry("header", !spec.header().isEmpty()),
                        entry("body", !spec.body().isEmpty()),
                        entry("disableRedirects", spec.disableRedirects()),
                        entry("tlsSkipVerify", spec.tlsSkipVerify()),
                        entry("tlsServerName", !spec.tlsServerName().isEmpty()),
                        entry("grpcService", !spec.grpcService().isEmpty()),
                        entry("grpcUseTLS", spec.grpcUseTLS()),
                        entry("command", !spec.command().isEmpty()),
                        entry("args", !spec.args().isEmpty()),
                        entry("container", !spec.container().isEmpty()))
                .filter(Map.Entry::getValue)
                .map(Map.Entry::getKey)
                .filter(given -> !own.contains(given));
    }

    String field() {
        return field;
    }

    Template name() {
        return name;
    }

    String typeWord() {
        return spec.type().name().toLowerCase(Locale.ROOT);
    }

    /** It is part of the ID, so that a check with one never takes the ID of a check without. */
    String fragment() {
        return request == null ? "" : RequestTemplate.fragmentOf(spec);
    }

    String notesOn(Scope scope) {
        return spec.notes().isEmpty() ? "" : notes.expand(scope);
    }

    boolean setsTag() {
        return !spec.setsTag().isEmpty();
    }

    boolean restarts() {
        return restart != null;
    }

    double probesPerSecond() {
        return 1e9 / schedule.interval().toNanos();
    }

    OnUpdate onUpdate() {
        return requireNonNullElse(spec.onUpdate(), requireNonNullElse(service.onUpdate(), OnUpdate.REQUIRE_HEALTHY));
    }

    Check check(String id, String resolvedName, Probe probe, String resolvedNotes) {
        CheckSpec.Status initial = spec.initialStatus();
        return new Check(
                id,
                resolvedName,
                probe,
                initial == null ? null : Health.valueOf(initial.name()),
                onUpdate(),
                restart,
                field,
                UnverifiedRedirects.notesFor(probe, resolvedNotes));
    }

    Probe.Periodic probe(Scope scope, Definition instance) {
        return switch (spec.type()) {
            case TCP -> new Probe.Tcp(schedule, target(scope, instance));
            case GRPC -> new Probe.Grpc(schedule, target(scope, instance), tls(spec.grpcUseTLS()), spec.grpcService());
            case HTTP ->
                requireNonNull(request)
                        .probe(
                                scope,
                                schedule,
                                target(scope, instance),
                                tls(spec.protocol() == CheckSpec.Protocol.HTTPS));
            case SCRIPT -> script(scope);
        };
    }

    private Probe.Tls tls(boolean enabled) {
        return enabled
                ? new Probe.Tls(true, spec.tlsSkipVerify(), spec.tlsServerName())
                : new Probe.Tls(false, request != null && spec.tlsSkipVerify(), "");
    }

    private Target target(Scope scope, Definition instance) {
        Allocation allocation = scope.allocation();
        boolean overridden = !service.address().isEmpty();
        AddressMode mode = spec.addressMode();
        Network network = scope.network();
        if (mode != null) {
            network = Scope.networkOf(allocation, mode, field + ".addressMode");
        } else if (!overridden && port.isLabel() && allocation.host().ports().containsKey(port.key())) {
            network = allocation.host();
        }
        boolean atServiceAddress = overridden && (mode == null || mode == AddressMode.AUTO);
        String host = atServiceAddress ? instance.address() : scope.addressOn(network, field);
        int number = port.on(network, allocation, field + ".port");
        if (number == 0) {
            throw Mistake.on(allocation, field + ".port", "gives port 0, which cannot be probed");
        }
        boolean trusted = allocation.isPodAt(host);
        if (!trusted && Hosts.isIp(host) && !install.checkTargets().allows(InetAddresses.forString(host))) {
            throw Mistake.on(
                    allocation, field, "would be probed at " + host + ", which ALLOCSYNC_CHECK_TARGETS does not allow");
        }
        return new Target(host, number, trusted);
    }

    private Probe.Script script(Scope scope) {
        Allocation allocation = scope.allocation();
        if (!(allocation.origin() instanceof Origin.Pod pod)) {
            throw Mistake.on(allocation, field + ".type", "is not a Pod, so it cannot run a script");
        }
        if (!pod.consents().contains(Feature.EXEC)) {
            throw new Mistake(Problem.at(
                    Reason.CONSENT_MISSING,
                    field,
                    "Pod " + Text.quote(allocation.name()) + " does not allow scripts; annotate it with "
                            + Feature.CONSENT + ": exec"));
        }
        String container = Stream.of(spec.container(), service.container())
                .filter(one -> !one.isEmpty())
                .findFirst()
                .orElse(pod.defaultContainer());
        scope.requireContainer(pod, container, field + ".container");
        return new Probe.Script(
                schedule, workload.namespace(), allocation.name(), container, Template.expand(command, scope));
    }

    private Check.@Nullable Restart restart(FieldParser parser) {
        CheckRestart own = requireNonNullElse(spec.checkRestart(), UNSET);
        CheckRestart usual = requireNonNullElse(service.checkRestart(), UNSET);
        int limit = requireNonNullElse(own.limit(), requireNonNullElse(usual.limit(), 0));
        Duration grace = parser.duration(
                field + ".checkRestart.grace",
                own.grace().isEmpty() ? usual.grace() : own.grace(),
                Duration.ofSeconds(1));
        boolean ignoreWarnings =
                requireNonNullElse(own.ignoreWarnings(), requireNonNullElse(usual.ignoreWarnings(), false));
        return limit == 0
                ? null
                : new Check.Restart(
                        Comparators.min(schedule.interval().multipliedBy(limit - 1L), CENTURY), grace, ignoreWarnings);
    }

    private static Duration period(String field, String text, Duration usual, FieldParser parser) {
        Duration period = parser.duration(field, text, usual);
        parser.unless(period.compareTo(SHORTEST) >= 0, field, Text.quote(text) + " is shorter than 100ms");
        return period;
    }

    static Fingerprint fingerprint(String name, Probe.Periodic probe, Definition instance) {
        Schedule schedule = probe.schedule();
        Fingerprint print = new Fingerprint()
                .with("name", name)
                .with("interval", schedule.interval().toNanos(), INTERVAL.toNanos())
                .with("timeout", schedule.timeout().toNanos(), TIMEOUT.toNanos())
                .with("successBeforePassing", Math.max(schedule.successBeforePassing(), 1), 1)
                .with("failuresBeforeWarning", schedule.hasWarningStage() ? schedule.failuresBeforeWarning() : 0, 0)
                .with("failuresBeforeCritical", Math.max(schedule.failuresBeforeCritical(), 1), 1);
        return probe.match(new Probe.ByKind<>(
                network -> withRequest(print, network),
                // With the address and port, so that a Pod that returns at another address inherits no status.
                script -> print.with("script", script.command())
                        .with("container", script.container())
                        .with("address", instance.address())
                        .with("port", instance.port(), 0),
                secret -> withRequest(print, secret.request())
                        .with("headerFrom", secret.headers(), from -> List.of(from.secret(), from.key()))));
    }

    private static Fingerprint withRequest(Fingerprint print, Probe.Network probe) {
        String authority = probe.target().authority();
        return probe.match(new Probe.ByProtocol<>(
                tcp -> print.with("tcp", authority),
                http -> withTls(print.with("http", authority), http.tls())
                        .with("method", http.method(), "GET")
                        .with("path", http.path(), "/")
                        .with("header", http.headers(), values -> values)
                        .with("body", http.body())
                        .with("disableRedirects", http.disableRedirects()),
                grpc -> withTls(print.with("grpc", authority), grpc.tls()).with("grpcService", grpc.service())));
    }

    private static Fingerprint withTls(Fingerprint print, Probe.Tls tls) {
        return print.with("tls", tls.enabled())
                .with("tlsSkipVerify", tls.enabled() && tls.skipVerify())
                .with("tlsServerName", tls.serverName());
    }
}
