package dev.allocsync.upstream;

import static java.util.stream.Collectors.toUnmodifiableSet;

import com.google.common.collect.ImmutableSetMultimap;
import com.google.common.collect.SetMultimap;
import com.google.common.net.InetAddresses;
import dev.allocsync.consul.Discovery;
import dev.allocsync.model.Hosts;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.util.Comparator;
import java.util.Set;

/**
 * Instances as Kubernetes can hold them. All endpoints of a slice share an address family and a port.
 *
 * @param skipped how many instances no EndpointSlice would accept
 */
record Endpoints(SetMultimap<Group, String> byGroup, int skipped) {
    /** @param family {@code IPv4} or {@code IPv6} */
    record Group(String family, int port) {}

    static Endpoints of(Set<Discovery.Address> instances) {
        ImmutableSetMultimap.Builder<Group, String> byGroup =
                ImmutableSetMultimap.<Group, String>builder().orderValuesBy(Comparator.naturalOrder());
        int skipped = 0;
        for (Discovery.Address instance : instances) {
            InetAddress ip = Hosts.isIp(instance.host()) ? InetAddresses.forString(instance.host()) : null;
            if (ip == null || isLocal(ip) || instance.port() < 1 || instance.port() > 65535) {
                skipped++;
            } else {
                byGroup.put(
                        new Group(ip instanceof Inet6Address ? "IPv6" : "IPv4", instance.port()),
                        InetAddresses.toAddrString(ip));
            }
        }
        return new Endpoints(byGroup.build(), skipped);
    }

    Set<String> families() {
        return byGroup.keySet().stream().map(Group::family).collect(toUnmodifiableSet());
    }

    /** The API server refuses a whole slice for one of these. */
    private static boolean isLocal(InetAddress ip) {
        return ip.isAnyLocalAddress() || ip.isLoopbackAddress() || ip.isLinkLocalAddress() || ip.isMCLinkLocal();
    }
}
