package dev.allocsync.cli.importer.consul;

import com.google.common.net.InetAddresses;
import dev.allocsync.model.Hosts;
import java.util.regex.Pattern;

/** What an agent's check may call its own machine. From the operator, each would reach the operator's. */
final class ThisMachine {
    private static final Pattern NAME = Pattern.compile(
            "(?i)((.+\\.)?localhost|localhost[46]?(\\.localdomain[46]?)?|ip6-localhost|ip6-loopback)\\.?");

    private ThisMachine() {}

    static boolean isName(String host) {
        return NAME.matcher(host).matches();
    }

    /** @param address the instance's own; if that is on loopback too, another such address is another listener */
    static boolean isMeant(String host, String address) {
        return host.isEmpty()
                || isName(host)
                || (Hosts.isIp(host) && InetAddresses.forString(host).isAnyLocalAddress())
                || (isLoopback(host) && !isLoopback(address));
    }

    private static boolean isLoopback(String host) {
        return Hosts.isIp(host) && InetAddresses.forString(host).isLoopbackAddress();
    }
}
