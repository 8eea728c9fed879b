package dev.allocsync.probe;

import static java.util.stream.Collectors.joining;

import com.google.common.net.InetAddresses;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Target;
import dev.allocsync.model.WorkloadKey;
import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Finds the addresses at which a target may be probed. */
final class Addresses implements AutoCloseable {
    private final CheckTargets targets;
    private final Lookups lookups;

    interface Lookup {
        InetAddress[] addressesOf(String name) throws UnknownHostException;
    }

    Addresses(CheckTargets targets, Lookup lookup) {
        this.targets = targets;
        lookups = new Lookups(lookup);
    }

    /** Gives at least one address, or fails with the reason. */
    CompletableFuture<List<InetAddress>> of(WorkloadKey workload, Target target) {
        CompletableFuture<List<InetAddress>> found = Hosts.isIp(target.host())
                ? CompletableFuture.completedFuture(List.of(InetAddresses.forString(target.host())))
                : lookups.of(workload, target.host());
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

    @Override
    public void close() {
        lookups.close();
    }
}
