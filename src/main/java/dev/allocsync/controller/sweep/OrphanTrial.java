package dev.allocsync.controller.sweep;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Multimap;
import com.google.common.net.InetAddresses;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Install;
import dev.allocsync.model.Target;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.run.Requests;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** Finds out which held orphans are dead. No spec gives their checks, so it tries their ports and looks at the Pods. */
public final class OrphanTrial {
    private static final Duration TIMEOUT = Duration.ofSeconds(2);

    private final Install install;
    private final Resolver resolver;
    private final Requests.Connector connector;

    public interface Resolver {
        /** Fails, or gives no address, if the name does not resolve. */
        CompletableFuture<List<InetAddress>> addressesOf(WorkloadKey workload, String host);
    }

    public OrphanTrial(Install install, Resolver resolver, Requests.Connector connector) {
        this.resolver = resolver;
        this.install = install;
        this.connector = connector;
    }

    /**
     * Blocks, and returns by instance ID why each is dead, or an empty text. It leaves out those that it cannot judge.
     *
     * @param podsByIp each as {@code namespace/name}
     */
    public Map<String, String> judge(List<Entry> orphans, Multimap<String, String> podsByIp) throws IOException {
        Map<String, String> findings = new HashMap<>();
        Map<Entry, CompletableFuture<List<InetAddress>>> lookups = new LinkedHashMap<>();
        for (Entry entry : orphans) {
            if (isTakenOver(entry, podsByIp)) {
                findings.put(
                        entry.id(), "Its workload is gone or unreadable, and its address now belongs to another Pod");
            } else if (entry.definition().port() > 0
                    && !entry.definition().address().isEmpty()) {
                lookups.put(entry, lookUp(entry));
            }
        }
        Multimap<String, Target> toTry = LinkedHashMultimap.create();
        lookups.forEach((entry, lookup) -> {
            List<InetAddress> addresses = lookup.join();
            if (addresses.isEmpty()) {
                findings.put(entry.id(), "Its workload is gone or unreadable, and its host name does not resolve");
            }
            addresses.stream()
                    .filter(install.checkTargets()::allows)
                    .forEach(ip -> toTry.put(
                            entry.id(),
                            new Target(
                                    InetAddresses.toAddrString(ip),
                                    entry.definition().port(),
                                    false)));
        });
        Set<Target> silent = new LinkedHashSet<>(toTry.values());
        // Twice, since one lost packet is no death.
        for (int i = 0; i < 2 && !silent.isEmpty(); i++) {
            silent.removeAll(connector.answering(List.copyOf(silent), TIMEOUT));
        }
        toTry.asMap()
                .forEach((id, targets) -> findings.put(
                        id,
                        silent.containsAll(targets)
                                ? "Its workload is gone or unreadable, and it accepts no connection"
                                : ""));
        return findings;
    }

    private CompletableFuture<List<InetAddress>> lookUp(Entry entry) {
        String host = entry.definition().address();
        return Hosts.isIp(host)
                ? CompletableFuture.completedFuture(List.of(InetAddresses.forString(host)))
                : resolver.addressesOf(entry.workload(), host).exceptionally(unresolved -> List.of());
    }

    /** An endpoint that names no Pod goes by its address, which tells nothing. */
    private static boolean isTakenOver(Entry entry, Multimap<String, String> podsByIp) {
        String address = entry.definition().address();
        if (!Hosts.isIp(address) || !address.equals(entry.origin()) || address.equals(entry.allocation())) {
            return false;
        }
        String ip = Hosts.canonical(address);
        return podsByIp.containsKey(ip)
                && !podsByIp.containsEntry(ip, entry.workload().namespace() + "/" + entry.allocation());
    }
}
