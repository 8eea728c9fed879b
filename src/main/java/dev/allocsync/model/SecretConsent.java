package dev.allocsync.model;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.net.InetAddresses;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What a Secret's annotations let checks do with it, so that writing a workload is no right to read the Secret. */
public final class SecretConsent {
    /** The word that {@link Feature#CONSENT} must list. */
    public static final String CHECKS = "checks";

    public static final String HOSTS = "allocsync.dev/hosts";

    private static final Splitter ITEMS =
            Splitter.on(CharMatcher.whitespace().or(CharMatcher.is(','))).omitEmptyStrings();

    private SecretConsent() {}

    public static boolean isGivenBy(Map<String, String> annotations) {
        return ITEMS.splitToStream(annotations.getOrDefault(Feature.CONSENT, ""))
                .anyMatch(CHECKS::equals);
    }

    /**
     * Reads {@link #HOSTS}. A name matches only that name, and never by its addresses, which its owner could change.
     *
     * @throws IllegalArgumentException names an item that is no host
     */
    public static Predicate<Target> targetsOf(Map<String, String> annotations) {
        Set<String> hosts = new HashSet<>();
        List<String> blocks = new ArrayList<>();
        for (String item : ITEMS.split(annotations.getOrDefault(HOSTS, ""))) {
            if (item.contains("/")) {
                blocks.add(item);
            } else if (Hosts.isValid(item)) {
                hosts.add(spellingOf(item));
            } else {
                throw new IllegalArgumentException(Text.quote(item) + " is not a DNS name, an IP address or a CIDR");
            }
        }
        CheckTargets networks = CheckTargets.parse(blocks.isEmpty() ? "none" : String.join(",", blocks));
        return target -> target.trusted()
                || hosts.contains(spellingOf(target.host()))
                || (Hosts.isIp(target.host()) && networks.allows(InetAddresses.forString(target.host())));
    }

    /**
     * The names that a request asks for besides its target's. A proxy picks its backend by them, so they decide who gets a
     * header just as the target does.
     */
    public static List<String> namesAskedFor(Map<String, List<String>> headers, String serverName) {
        Stream<String> hosts = headers.entrySet().stream()
                .filter(header -> Ascii.equalsIgnoreCase(header.getKey(), "Host"))
                .flatMap(header -> header.getValue().stream())
                .map(host -> host.strip().replaceFirst("^(?:\\[(.*)]|([^:]*))(?::[0-9]*)?$", "$1$2"));
        return Stream.concat(hosts, Stream.of(serverName))
                .filter(name -> !name.isEmpty())
                .toList();
    }

    /** A final dot stays: without it, the resolver tries its search domains first. */
    private static String spellingOf(String host) {
        return Ascii.toLowerCase(Hosts.canonical(host));
    }
}
