package dev.allocsync.probe;

import static com.google.common.base.Preconditions.checkArgument;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.collect.Maps;
import com.google.common.net.HostAndPort;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Target;
import dev.allocsync.model.UrlPaths;
import java.net.URLDecoder;
import java.util.HexFormat;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Paths and redirects, read as an agent reads them. {@link java.net.URI} refuses much that servers send. */
final class Urls {
    /** RFC 3986, appendix B: scheme, host and port, path, and query with its question mark. */
    private static final Pattern PARTS =
            Pattern.compile("(?s)(?:([^:/?#]+):)?(?://(?:[^/?#]*@)?([^/?#]*))?([^?#]*)(\\?[^#]*)?(?:#.*)?");

    private static final CharMatcher SENT_AS_IS =
            CharMatcher.inRange('!', '~').and(CharMatcher.noneOf("\"<>\\^`{|}")).precomputed();
    private static final Pattern ESCAPED_BY_AN_AGENT = Pattern.compile("[^A-Za-z0-9._~$&+,/:;=@-]");
    private static final Pattern BROKEN_ESCAPE = Pattern.compile("%(?![0-9A-Fa-f]{2})");
    private static final Pattern UNPRINTABLE = Pattern.compile("[^!-~]");

    private Urls() {}

    /** A path with a character that no URL may hold is encoded anew as a whole. The query stays as it is. */
    static String onTheWire(String pathAndQuery) {
        String path = pathOf(pathAndQuery);
        return SENT_AS_IS.matchesAllOf(path)
                ? pathAndQuery
                : escape(ESCAPED_BY_AN_AGENT, URLDecoder.decode(path.replace("+", "%2B"), ISO_8859_1))
                        + pathAndQuery.substring(path.length());
    }

    /**
     * The request that a redirect asks for.
     *
     * @param location a character for each byte
     * @throws IllegalArgumentException with the reason not to follow it, which quotes nothing of the answer
     */
    static Probe.Http redirected(Probe.Http from, int code, String location) {
        Matcher parts = PARTS.matcher(location);
        if (location.isEmpty() || !parts.matches()) {
            throw new IllegalArgumentException("it has no Location");
        }
        String scheme =
                Ascii.toLowerCase(requireNonNullElse(parts.group(1), from.tls().enabled() ? "https" : "http"));
        String authority = parts.group(2);
        boolean secure = scheme.equals("https");
        if (!(secure || scheme.equals("http")) || (authority == null && parts.group(1) != null)) {
            throw new IllegalArgumentException("its Location is not an HTTP URL");
        }
        Target target = from.target();
        HostAndPort named;
        String path;
        try {
            named = authority == null
                    ? HostAndPort.fromParts(target.host(), target.port())
                    : HostAndPort.fromString(authority).withDefaultPort(secure ? 443 : 80);
            path = resolve(
                    authority == null ? from.path() : "/", parts.group(3), requireNonNullElse(parts.group(4), ""));
        } catch (IllegalArgumentException malformed) {
            throw new IllegalArgumentException("its Location is not an HTTP URL", malformed);
        }
        if (!Ascii.equalsIgnoreCase(Hosts.canonical(named.getHost()), Hosts.canonical(target.host()))) {
            throw new IllegalArgumentException("a redirect to another host is not followed");
        }
        boolean repeats = code == 307 || code == 308;
        return new Probe.Http(
                from.schedule(),
                new Target(target.host(), named.getPort(), target.trusted()),
                new Probe.Tls(secure, from.tls().skipVerify(), from.tls().serverName()),
                repeats || from.method().equals("HEAD") ? from.method() : "GET",
                path,
                authority == null
                        ? from.headers()
                        : Map.copyOf(Maps.filterKeys(from.headers(), name -> !name.equals("Host"))),
                repeats ? from.body() : "",
                false);
    }

    private static String resolve(String base, String path, String query) {
        if (path.isEmpty() && query.isEmpty()) {
            return base;
        }
        String folder = pathOf(base).substring(0, pathOf(base).lastIndexOf('/') + 1);
        String whole = path.isEmpty() ? pathOf(base) : path.startsWith("/") ? path : folder + path;
        checkArgument(!BROKEN_ESCAPE.matcher(whole).find());
        return escape(UNPRINTABLE, UrlPaths.withoutDotSegments(whole) + query);
    }

    private static String pathOf(String pathAndQuery) {
        int query = pathAndQuery.indexOf('?');
        return query < 0 ? pathAndQuery : pathAndQuery.substring(0, query);
    }

    private static String escape(Pattern which, String bytes) {
        return which.matcher(bytes)
                .replaceAll(one -> "%"
                        + HexFormat.of().withUpperCase().toHexDigits((byte)
                                one.group().charAt(0)));
    }
}
