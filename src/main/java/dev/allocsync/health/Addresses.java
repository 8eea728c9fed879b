package dev.allocsync.health;

import static java.util.stream.Collectors.joining;

import com.google.common.net.InetAddresses;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Target;
import dev.allocsync.threads.Daemons;
import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Finds the addresses at which a target may be probed. Lookups block, so they get threads of their own. */
final class Addresses implements AutoCloseable {
    private static final int THREADS = 32;

    private final CheckTargets targets;
    private final Lookup lookup;
    private final ThreadPoolExecutor threads = new ThreadPoolExecutor(
            THREADS, THREADS, 1, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), Daemons.named("probe-lookup-%d"));
    /** One lookup for each name, so that a name that hangs takes one thread however many checks have it. */
    private final Map<String, CompletableFuture<List<InetAddress>>> underWay = new ConcurrentHashMap<>();

    interface Lookup {
        InetAddress[] addressesOf(String name) throws UnknownHostException;
    }

    Addresses(CheckTargets targets, Lookup lookup) {
        this.targets = targets;
        this.lookup = lookup;
        threads.allowCoreThreadTimeOut(true);
    }

    /** Gives at least one address, or fails with the reason. */
    CompletableFuture<List<InetAddress>> of(Target target) {
        CompletableFuture<List<InetAddress>> found = Hosts.isIp(target.host())
                ? CompletableFuture.completedFuture(List.of(InetAddresses.forString(target.host())))
                : lookUp(target.host());
        return found.thenCompose(all -> {
            List<InetAddress> allowed = all.stream()
                    .filter(one -> target.trusted() || targets.allows(one))
                    .toList();
            if (allowed.isEmpty()) {
                String barred =
                        all.stream().map(InetAddresses::toAddrString).sorted().collect(joining(", "));
                return CompletableFuture.failedFuture(
                        new IOException("ALLOCSYNC_CHECK_TARGETS does not allow " + barred));
            }
            return CompletableFuture.completedFuture(allowed);
        });
    }

    private CompletableFuture<List<InetAddress>> lookUp(String name) {
        CompletableFuture<List<InetAddress>> found = new CompletableFuture<>();
        CompletableFuture<List<InetAddress>> earlier = underWay.putIfAbsent(name, found);
        if (earlier != null) {
            return earlier;
        }
        threads.execute(() -> {
            try {
                List<InetAddress> all = List.of(lookup.addressesOf(name));
                underWay.remove(name);
                found.complete(all);
            } catch (UnknownHostException | RuntimeException e) {
                underWay.remove(name);
                found.completeExceptionally(new UnknownHostException("the name does not resolve"));
            }
        });
        return found;
    }

    @Override
    public void close() {
        threads.shutdownNow();
    }
}
