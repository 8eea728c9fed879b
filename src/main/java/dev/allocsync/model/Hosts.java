package dev.allocsync.model;

import com.google.common.base.Splitter;
import com.google.common.net.InetAddresses;
import dev.allocsync.api.IpFamily;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** IP addresses and DNS names, as users write them. */
public final class Hosts {
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9_]([A-Za-z0-9_-]{0,61}[A-Za-z0-9_])?");
    private static final Pattern NUMBER = Pattern.compile("[0-9]+|0[xX][0-9a-fA-F]*");

    private Hosts() {}

    public static boolean isIp(String host) {
        return host.indexOf('%') < 0 && InetAddresses.isInetAddress(host);
    }

    /** Null for a DNS name. */
    public static @Nullable IpFamily familyOf(String host) {
        if (!isIp(host)) {
            return null;
        }
        return host.indexOf(':') >= 0 ? IpFamily.IPV6 : IpFamily.IPV4;
    }

    /** The first of the addresses that is in the other IP family than {@code primary}; empty if none is. */
    public static String inOtherFamily(String primary, Stream<String> addresses) {
        return addresses
                .filter(one -> !one.equals(primary) && isIp(one) && isIp(primary) && familyOf(one) != familyOf(primary))
                .findFirst()
                .orElse("");
    }

    /** A name may not end in a number: resolvers would read {@code 127.1} or {@code 0x7f000001} as an address. */
    public static boolean isValid(String host) {
        if (isIp(host)) {
            return true;
        }
        List<String> labels =
                Splitter.on('.').splitToList(host.endsWith(".") ? host.substring(0, host.length() - 1) : host);
        return host.length() <= 253
                && labels.stream().allMatch(label -> NAME.matcher(label).matches())
                && !NUMBER.matcher(labels.get(labels.size() - 1)).matches();
    }

    /** One spelling for each IPv6 address, so that another spelling is not a move. */
    public static String canonical(String host) {
        return host.indexOf(':') >= 0 && isIp(host) ? InetAddresses.toAddrString(InetAddresses.forString(host)) : host;
    }
}
