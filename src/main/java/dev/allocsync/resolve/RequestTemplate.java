package dev.allocsync.resolve;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import com.google.common.collect.Maps;
import dev.allocsync.api.CheckSpec;
import dev.allocsync.api.SecretKeyRef;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Schedule;
import dev.allocsync.model.Target;
import dev.allocsync.model.Text;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;

/** The request of an HTTP check. Whatever a variable holds, it stays within its path or header. */
final class RequestTemplate {
    private static final Pattern HEADER_NAME = Pattern.compile("[A-Za-z0-9!#$%&'*+.^_`|~-]{1,256}");
    private static final Pattern UNSAFE_IN_PATH = Pattern.compile("[^!-~]+|#|%(?![0-9A-Fa-f]{2})");
    private static final Template.Rule ONE_LINE = Template.Rule.matching(
            "[^\\x00-\\x08\\x0a-\\x1f\\x7f]*", "holds a line break or another control character");
    private static final Template.Rule PATH =
            Template.Rule.matching("(?s)(?![A-Za-z][A-Za-z0-9+.-]*://).*", "names a host; give the path alone");
    private static final Template.Rule HOST =
            Template.Rule.matching("[A-Za-z0-9_.:\\[\\]-]*", "is not a host with an optional port");

    /** The probe writes these itself, to address and frame its request. */
    private static final Set<String> NEVER_SECRET = Set.of("host", "connection", "content-length", "transfer-encoding");

    private final CheckSpec spec;
    private final String field;
    private final Template path;
    private final Map<String, SecretKeyRef> secretHeaders;
    private final Map<String, List<Template>> headers = new HashMap<>();

    RequestTemplate(String field, CheckSpec spec, FieldParser parser) {
        this.spec = spec;
        this.field = field;
        path = parser.template(field + ".path", spec.path().substring(0, Template.indexOf('#', spec.path())), PATH);
        new TreeMap<>(spec.header()).forEach((name, values) -> {
            parser.unless(
                    HEADER_NAME.matcher(name).matches(), field + ".header", Text.quote(name) + " is not a header name");
            // An agent looks for this one spelling.
            boolean isHost = name.equalsIgnoreCase("Host");
            if (!values.isEmpty()) {
                headers.put(
                        isHost ? "Host" : name,
                        parser.templates(
                                field + ".header." + Text.oneLine(Text.cut(name, 100)),
                                values,
                                isHost ? HOST : ONE_LINE));
            }
        });
        secretHeaders = Map.copyOf(spec.headerFrom());
        checkSecretHeaders(parser);
    }

    private void checkSecretHeaders(FieldParser parser) {
        Set<String> seen = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
        seen.addAll(headers.keySet());
        for (String name : new TreeSet<>(secretHeaders.keySet())) {
            String at = field + ".headerFrom";
            parser.unless(HEADER_NAME.matcher(name).matches(), at, Text.quote(name) + " is not a header name");
            parser.unless(
                    !NEVER_SECRET.contains(Ascii.toLowerCase(name)),
                    at,
                    Text.quote(name) + " cannot come from a Secret");
            parser.unless(seen.add(name), at, Text.quote(name) + " is given twice, here or in header");
        }
    }

    Probe.Periodic probe(Scope scope, Schedule schedule, Target target, Probe.Tls tls) {
        headers.keySet().forEach(name -> scope.counted(name, field + ".header"));
        Probe.Http request = new Probe.Http(
                schedule,
                target,
                tls,
                spec.method().isEmpty() ? "GET" : spec.method(),
                encode(path.expand(scope)),
                Map.copyOf(Maps.transformValues(headers, values -> Template.expand(values, scope))),
                scope.counted(spec.body(), field + ".body"),
                // A redirect may lead to another port, or from https to http.
                spec.disableRedirects() || !secretHeaders.isEmpty());
        return secretHeaders.isEmpty() ? request : new Probe.WithSecrets(request, secretHeaders);
    }

    /** What follows a literal {@code #} in the path, with it. It is never sent. */
    static String fragmentOf(CheckSpec spec) {
        return spec.path().substring(Template.indexOf('#', spec.path()));
    }

    private static String encode(String path) {
        return UNSAFE_IN_PATH
                .matcher(path.startsWith("/") ? path : "/" + path)
                .replaceAll(unsafe -> HexFormat.of()
                        .withPrefix("%")
                        .withUpperCase()
                        .formatHex(unsafe.group().getBytes(UTF_8)));
    }
}
