package dev.allocsync.consul;

import com.google.common.base.Ticker;
import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.net.InetAddresses;
import com.google.common.util.concurrent.Futures;
import com.google.common.util.concurrent.ListenableFuture;
import dev.allocsync.threads.Daemons;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.net.InetAddress;
import java.net.URI;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Guards which of Consul's servers is in use. A name stands for all its addresses. The one in use stays so until it
 * fails, and then the next takes its place.
 */
final class Servers {
    private static final Logger LOG = LoggerFactory.getLogger(Servers.class);
    private static final Executor LOOKUPS = Daemons.pool("consul-lookups", 2);

    private final List<URI> addresses;
    private final LoadingCache<String, List<InetAddress>> lookups;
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
        this(addresses, Servers::resolve, LOOKUPS, Ticker.systemTicker(), meters);
    }

    /** @param resolver gives no address for a name that does not resolve */
    Servers(
            List<URI> addresses,
            Function<String, List<InetAddress>> resolver,
            Executor threads,
            Ticker clock,
            MeterRegistry meters) {
        this.addresses = addresses;
        lookups = CacheBuilder.newBuilder()
                .ticker(clock)
                .refreshAfterWrite(Duration.ofSeconds(1))
                .build(CacheLoader.asyncReloading(new LastAnswer(resolver), threads));
        failovers = Counter.builder("allocsync.consul.failovers")
                .description("Times that another Consul server took the place of one that failed")
                .register(meters);
    }

    /** Only the first lookup of a name makes it wait, and that happens outside the lock. */
    Server current() {
        while (true) {
            int asked = index();
            Server server =
                    choose(asked, lookups.getUnchecked(addresses.get(asked).getHost()));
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
        // One that is only busy still answers its blocking queries, and starting them again would add to the load.
        if (cause.status() != 429 && !current().equals(server)) {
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
        if (inUse == null || inUse.ip() == null || !ips.contains(inUse.ip())) {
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

    private static List<InetAddress> resolve(String name) {
        try {
            return List.of(InetAddress.getAllByName(name));
        } catch (UnknownHostException unknown) {
            return List.of();
        }
    }

    /** While DNS is away the servers are most likely where they were, and health must still reach them. */
    private static final class LastAnswer extends CacheLoader<String, List<InetAddress>> {
        private final Function<String, List<InetAddress>> resolver;

        LastAnswer(Function<String, List<InetAddress>> resolver) {
            this.resolver = resolver;
        }

        @Override
        public List<InetAddress> load(String name) {
            return resolver.apply(name);
        }

        @Override
        public ListenableFuture<List<InetAddress>> reload(String name, List<InetAddress> last) {
            List<InetAddress> found = load(name);
            return Futures.immediateFuture(found.isEmpty() ? last : found);
        }
    }
}
