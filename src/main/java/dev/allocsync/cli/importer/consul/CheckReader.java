package dev.allocsync.cli.importer.consul;

import com.google.common.base.Splitter;
import com.google.common.collect.Comparators;
import com.google.common.collect.ImmutableMap;
import com.google.common.net.HostAndPort;
import dev.allocsync.api.CheckSpec;
import dev.allocsync.cli.files.UnreadableFile;
import dev.allocsync.cli.importer.output.LeftOut;
import dev.allocsync.cli.importer.output.Notes;
import dev.allocsync.model.GoDuration;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Text;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a check as an agent is given it, or as the catalog holds it. */
final class CheckReader {
    /** Consul's defaults, and for the interval consul-esm's. Neither probes more often than once a second. */
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    private static final Duration INTERVAL = Duration.ofSeconds(30);
    private static final Duration SHORTEST_INTERVAL = Duration.ofSeconds(1);

    /** Not {@link java.net.URI}, which refuses characters that Consul takes. */
    private static final Pattern URL = Pattern.compile("(?is)(https?)://([^/?#]*@)?([^/?#]*)([^#]*).*");

    private static final String SCRIPT = "it runs a script, which works only in Pods";
    private static final String ALIAS = "it is an alias check, which has no equivalent";

    /** The checks that no workload can run, by the key that defines them. The first that is set counts. */
    private static final Map<String, String> UNSUPPORTED = ImmutableMap.of(
            "TTL", "it is a TTL check, which only its program can keep passing",
            "AliasService", ALIAS,
            "AliasNode", ALIAS,
            "Args", SCRIPT,
            "ScriptArgs", SCRIPT,
            "Script", SCRIPT,
            "UDP", "it is a UDP check, which has no equivalent",
            "H2PING", "it is an H2 ping check, which has no equivalent; a tcp check comes closest",
            "OSService", "it asks the operating system about a service, which only that machine can do");

    private static final Map<String, String> KEYS_BY_TYPE = Map.of(
            "ttl", "TTL",
            "alias", "AliasService",
            "script", "Args",
            "docker", "Args",
            "udp", "UDP",
            "h2ping", "H2PING",
            "os_service", "OSService");

    private final Fields check;
    /** The catalog has these keys in an object of their own. */
    private final Fields definition;

    private final Notes notes = Notes.empty();

    private CheckReader(Fields check, Fields definition) {
        this.check = check;
        this.definition = definition;
    }

    /** Whether the object is a check, where it might be a service. */
    static boolean isCheck(Fields fields) {
        return Stream.concat(Stream.of(CheckSpec.Type.values()).map(CheckReader::keyOf), UNSUPPORTED.keySet().stream())
                .anyMatch(fields::has);
    }

    /** @param unnamed its name if it has none */
    static Registration.Check defined(Fields check, String unnamed) throws UnreadableFile {
        CheckReader reader = new CheckReader(check, check.has("Definition") ? check.object("Definition") : check);
        CheckSpec.Status initial = switch (check.text("Status")) {
            case "passing" -> CheckSpec.Status.PASSING;
            case "warning" -> CheckSpec.Status.WARNING;
            default -> null;
        };
        return reader.read(unnamed, initial, "it does not say what to probe");
    }

    /** A check in an answer of Consul's. Only those that were written to the catalog have their definition there. */
    static Registration.Check listed(Fields check) throws UnreadableFile {
        CheckReader reader = new CheckReader(check, check.object("Definition"));
        String type = check.text("Type");
        String hidden = UNSUPPORTED.getOrDefault(
                KEYS_BY_TYPE.getOrDefault(type, ""),
                "Consul does not reveal the definition of this " + (type.isEmpty() ? "" : type + " ")
                        + "check; import the file that defines it as well, or add the check by hand");
        Registration.Check read = reader.read(check.text("CheckID"), null, hidden);
        String status = check.text("Status");
        if (read.probe() == null && status.equals("warning")) {
            reader.notes.add("it is " + status + " now on the node " + Text.quote(check.text("Node"))
                    + ", and the new instance there will not be");
        }
        return read.criticalIf(status.equals("critical"));
    }

    private Registration.Check read(String unnamed, CheckSpec.@Nullable Status initial, String whyNoTarget)
            throws UnreadableFile {
        String name = check.text("Name").isEmpty() ? unnamed : check.text("Name");
        try {
            return new Registration.Check(name, probe(initial, whyNoTarget), notes.lines(), false);
        } catch (LeftOut leftOut) {
            leftOut.noteIn(notes);
            return new Registration.Check(name, null, notes.lines(), false);
        }
    }

    private Registration.Probe probe(CheckSpec.@Nullable Status initial, String whyNoTarget)
            throws UnreadableFile, LeftOut {
        CheckSpec.Type type = Stream.of(CheckSpec.Type.values())
                .filter(one -> definition.isSet(keyOf(one)))
                .findFirst()
                .orElseThrow(() -> unsupported(whyNoTarget));
        return switch (type) {
            case HTTP -> http(initial);
            case TCP -> tcp(initial);
            case GRPC -> grpc(initial);
            case SCRIPT -> throw unsupported(SCRIPT);
        };
    }

    /** The key that defines a check of that type in Consul. */
    private static String keyOf(CheckSpec.Type type) {
        return switch (type) {
            case HTTP -> "HTTP";
            case TCP -> "TCP";
            case GRPC -> "GRPC";
            case SCRIPT -> "Args";
        };
    }

    private Registration.Probe http(CheckSpec.@Nullable Status initial) throws UnreadableFile, LeftOut {
        Matcher url = URL.matcher(definition.text("HTTP").strip());
        if (!url.matches()) {
            throw new LeftOut("its URL does not start with http:// or https://");
        }
        Map<String, List<String>> header = definition.listMap("Header");
        if (url.group(2) != null && header.keySet().stream().noneMatch("Authorization"::equalsIgnoreCase)) {
            notes.add("the user and password in its URL become the header \"Authorization\", whose value is the word"
                    + " Basic, a space, and USER:PASSWORD in base64");
            // It goes no further than SecretHeaders, which only compares it with others.
            header.put("Authorization", List.of("Basic " + url.group(2)));
        }
        boolean tls = url.group(1).equalsIgnoreCase("https");
        String path = url.group(4).equals("/") ? "" : url.group(4);
        return probe(CheckSpec.Type.HTTP, target(url.group(3), tls ? 443 : 80), path, tls, initial)
                .with(header, Map.of());
    }

    private Registration.Probe tcp(CheckSpec.@Nullable Status initial) throws UnreadableFile, LeftOut {
        if (definition.flag("TCPUseTLS")) {
            notes.add("it only opens the connection, without the TLS handshake");
        }
        return probe(CheckSpec.Type.TCP, target(definition.text("TCP"), 0), "", false, initial);
    }

    private Registration.Probe grpc(CheckSpec.@Nullable Status initial) throws UnreadableFile, LeftOut {
        List<String> parts = Splitter.on('/').limit(2).splitToList(definition.text("GRPC"));
        String service = parts.size() > 1 ? parts.get(1) : "";
        return probe(CheckSpec.Type.GRPC, target(parts.get(0), 0), service, definition.flag("GRPCUseTLS"), initial);
    }

    private LeftOut unsupported(String otherwise) {
        return new LeftOut(UNSUPPORTED.entrySet().stream()
                .filter(kind -> definition.isSet(kind.getKey()))
                .map(Map.Entry::getValue)
                .findFirst()
                .orElse(otherwise));
    }

    /** @param asked an HTTP path, or a gRPC service */
    private Registration.Probe probe(
            CheckSpec.Type type, HostAndPort target, String asked, boolean tls, CheckSpec.@Nullable Status initial)
            throws UnreadableFile {
        boolean http = type == CheckSpec.Type.HTTP;
        boolean skipVerify = definition.flag("TLSSkipVerify");
        String serverName = definition.text("TLSServerName");
        if (tls && !skipVerify && serverName.isEmpty() && ThisMachine.isName(target.getHost())) {
            // The probe goes to the instance's address instead, which the certificate need not name.
            serverName = target.getHost();
        }
        String method = definition.text("Method");
        CheckSpec rest = CheckSpec.builder(type)
                .interval(GoDuration.format(
                        Comparators.max(definition.duration("Interval", INTERVAL), SHORTEST_INTERVAL)))
                .timeout(GoDuration.format(definition.duration("Timeout", TIMEOUT)))
                .initialStatus(initial)
                .successBeforePassing(definition.number("SuccessBeforePassing", 0))
                .failuresBeforeWarning(definition.number("FailuresBeforeWarning", 0))
                .failuresBeforeCritical(definition.number("FailuresBeforeCritical", 0))
                .protocol(http && tls ? CheckSpec.Protocol.HTTPS : null)
                .method(method.equals("GET") ? "" : method)
                .body(definition.text("Body"))
                .tlsSkipVerify(skipVerify)
                .tlsServerName(serverName)
                .grpcService(http ? "" : asked)
                .grpcUseTLS(!http && tls)
                .disableRedirects(definition.flag("DisableRedirects"))
                .build();
        Registration.Probe probe = new Registration.Probe(
                target.getHost(), target.getPort(), http ? asked : "", Map.of(), check.text("Notes"), rest);
        if (definition.isSet("DeregisterCriticalServiceAfter")) {
            notes.add("deregister_critical_service_after is left out: an instance stays while its workload lists it");
        }
        if (definition.isSet("Token")) {
            notes.add("its token is left out: the operator registers with its own, or with the workload's identity");
        }
        definition.noteUnread(notes, "ID", "CheckID", "ServiceID", "Token", "Namespace", "Partition");
        return probe;
    }

    /** @param usualPort 0 if it must be given */
    private static HostAndPort target(String authority, int usualPort) throws LeftOut {
        try {
            HostAndPort target = HostAndPort.fromString(authority.strip()).withDefaultPort(usualPort);
            if (target.getPort() > 0 && (target.getHost().isEmpty() || Hosts.isValid(target.getHost()))) {
                return target;
            }
        } catch (IllegalArgumentException malformed) {
            // Its message repeats the text, which may hold a password.
        }
        throw new LeftOut("its target is not a host and a port");
    }
}
