package dev.allocsync.consul;

import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.net.InetAddresses;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.net.InetAddress;
import java.net.URI;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Guards which of Consul's servers is in use. A name stands for all its addresses. The one in use stays so until it
 * fails, and then the next takes its place.
 */
final class Servers {
    private static final Logger LOG = LoggerFactory.getLogger(Servers.class);

    private final List<URI> addresses;
    private final Counter failovers;

    /** The IP addresses of the present name that have failed. */
    private final Set<InetAddress> left = new HashSet<>();

    /** What ends each blocking query, which would otherwise wait out its time on a server that hangs. */
    private final Map<Runnable, Server> watches = new HashMap<>();

    private int index;
    private @Nullable Server inUse;
    private @Nullable Server lastGood;
    private String lastFailure = "";

    /** @param ip null if the name does not resolve */
    record Server(URI address, @Nullable InetAddress ip) {
        @Override
        public String toString() {
            return ip == null || InetAddresses.isUriInetAddress(address.getHost())
                    ? address.toString()
                    : address + " (" + InetAddresses.toAddrString(ip) + ")";
        }
    }

    Servers(List<URI> addresses, MeterRegistry meters) {
        this.addresses = addresses;
        failovers = Counter.builder("allocsync.consul.failovers")
                .description("Times that another Consul server took the place of one that failed")
                .register(meters);
    }

    /** It looks the name up, outside the lock since that may take long. The JVM keeps the answer for a while. */
    Server current() {
        while (true) {
            int asked = index();
            Server server = choose(asked, resolve(addresses.get(asked)));
            if (server != null) {
                return server;
            }
        }
    }

    synchronized void answered(Server server) {
        if (server.equals(inUse) && !server.equals(lastGood)) {
            if (lastGood != null && !lastFailure.isEmpty()) {
                failovers.increment();
                LOG.warn("Using Consul at {} from now on: {}", server, lastFailure);
            }
            lastGood = server;
        }
        lastFailure = server.equals(inUse) ? "" : lastFailure;
    }

    void leave(Server server, ConsulFailure cause) {
        synchronized (this) {
            if (!server.equals(inUse)) {
                return;
            }
            inUse = null;
            lastFailure = cause.getMessage();
            if (server.ip() == null) {
                next();
            } else {
                left.add(server.ip());
            }
        }
        if (!current().equals(server)) {
            watchesOn(server).forEach(Runnable::run);
        }
    }

    synchronized void watching(Server server, Runnable abort) {
        watches.put(abort, server);
    }

    synchronized void watched(Runnable abort) {
        watches.remove(abort);
    }

    private synchronized List<Runnable> watchesOn(Server server) {
        return List.copyOf(Maps.filterValues(watches, server::equals).keySet());
    }

    private synchronized int index() {
        return index;
    }

    /** Null if it has moved on to another name. */
    private synchronized @Nullable Server choose(int asked, List<InetAddress> ips) {
        if (asked != index) {
            return null;
        }
        if (inUse == null || !ips.contains(inUse.ip())) {
            InetAddress ip = Iterables.find(ips, one -> !left.contains(one), null);
            if (ip == null && !ips.isEmpty()) {
                next();
                return null;
            }
            inUse = new Server(addresses.get(index), ip);
        }
        return inUse;
    }

    private void next() {
        index = (index + 1) % addresses.size();
        left.clear();
        inUse = null;
    }

    private static List<InetAddress> resolve(URI address) {
        try {
            return Arrays.asList(InetAddress.getAllByName(address.getHost()));
        } catch (UnknownHostException unknown) {
            return new ArrayList<>();
        }
    }
}
