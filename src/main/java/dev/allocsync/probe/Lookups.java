package dev.allocsync.probe;

import static java.util.Objects.requireNonNull;

import com.google.common.cache.CacheBuilder;
import com.google.common.collect.Iterables;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.threads.Daemons;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Looks up host names, each of which blocks one of a bounded number of threads. Workloads take turns, and half of the
 * threads are kept for those that have no lookup under way. Names that were slow the last time queue apart, and never
 * get that half. So names that hang hold up others only when they are new, and in dozens of workloads at once.
 *
 * <p>Netty's resolver needs no threads, but it fails names that the system's resolves, and a live instance would turn
 * critical. It ignores the search domains under {@code ndots:0}, never asks a server again after a lost packet, and
 * loses most answers when a few hundred names are due at once.
 *
 * <p>It guards the queues.
 */
public final class Lookups implements AutoCloseable {
    static final int THREADS = 64;
    static final int SHARED_THREADS = THREADS / 2;

    private final Lookup lookup;
    private final Duration slow;
    private final ExecutorService threads = Executors.newCachedThreadPool(Daemons.named("lookup-%d"));
    private final Map<WorkloadKey, Lane> lanes = new HashMap<>();
    private final Map<WorkloadKey, Lane> slowLanes = new HashMap<>();
    private final Set<Lane> forAnyThread = new LinkedHashSet<>();
    private final Set<Lane> forSharedThread = new LinkedHashSet<>();
    private final Set<String> slowNames = Collections.newSetFromMap(CacheBuilder.newBuilder()
            .expireAfterWrite(Duration.ofHours(1))
            .<String, Boolean>build()
            .asMap());
    private int busy;

    interface Lookup {
        InetAddress[] addressesOf(String name) throws UnknownHostException;
    }

    /** One workload's slow names, or its others. */
    private static final class Lane {
        final WorkloadKey workload;
        final boolean slow;
        final Set<String> waiting = new LinkedHashSet<>();

        /** One for each name, so that a name that hangs takes one thread however many checks have it. */
        final Map<String, CompletableFuture<List<InetAddress>>> answers = new HashMap<>();

        Lane(WorkloadKey workload, boolean slow) {
            this.workload = workload;
            this.slow = slow;
        }
    }

    public Lookups() {
        this(InetAddress::getAllByName, Duration.ofSeconds(1));
    }

    /** @param slow how long a lookup takes before its name counts as slow */
    Lookups(Lookup lookup, Duration slow) {
        this.lookup = lookup;
        this.slow = slow;
    }

    /** Gives at least one address, or fails with an {@link UnknownHostException}. */
    public synchronized CompletableFuture<List<InetAddress>> of(WorkloadKey workload, String name) {
        boolean isSlow = slowNames.contains(name);
        Lane lane = (isSlow ? slowLanes : lanes).computeIfAbsent(workload, unused -> new Lane(workload, isSlow));
        CompletableFuture<List<InetAddress>> answer = lane.answers.get(name);
        if (answer == null) {
            answer = new CompletableFuture<>();
            lane.answers.put(name, answer);
            lane.waiting.add(name);
            enqueue(lane);
            startWaiting();
        }
        return answer;
    }

    /** Whether the name has yet to get a thread, and is not known to be slow itself. */
    synchronized boolean isHeldUp(WorkloadKey workload, String name) {
        Lane lane = lanes.get(workload);
        return lane != null && lane.waiting.contains(name);
    }

    private void enqueue(Lane lane) {
        if (lane.answers.isEmpty()) {
            (lane.slow ? slowLanes : lanes).remove(lane.workload);
        } else if (!lane.slow && lane.waiting.size() == lane.answers.size()) {
            forSharedThread.remove(lane);
            forAnyThread.add(lane);
        } else if (!lane.waiting.isEmpty()) {
            forSharedThread.add(lane);
        }
    }

    private void startWaiting() {
        while (busy < THREADS && !threads.isShutdown()) {
            Set<Lane> queue = forAnyThread.isEmpty() && busy < SHARED_THREADS ? forSharedThread : forAnyThread;
            Lane lane = Iterables.getFirst(queue, null);
            if (lane == null) {
                return;
            }
            queue.remove(lane);
            String name = lane.waiting.iterator().next();
            lane.waiting.remove(name);
            enqueue(lane);
            busy++;
            threads.execute(() -> lookUp(lane, name));
        }
    }

    private void lookUp(Lane lane, String name) {
        long began = System.nanoTime();
        List<InetAddress> found = List.of();
        try {
            found = List.of(lookup.addressesOf(name));
        } catch (UnknownHostException | RuntimeException unknown) {
            // The resolver's own words differ from one failure to the next.
        } finally {
            CompletableFuture<List<InetAddress>> answer =
                    finish(lane, name, System.nanoTime() - began >= slow.toNanos(), !found.isEmpty());
            if (found.isEmpty()) {
                answer.completeExceptionally(new UnknownHostException("the name does not resolve"));
            } else {
                answer.complete(found);
            }
        }
    }

    /** Returns the answer to give, which is done outside the lock. */
    private synchronized CompletableFuture<List<InetAddress>> finish(
            Lane lane, String name, boolean wasSlow, boolean resolved) {
        if (wasSlow) {
            slowNames.add(name);
        } else if (resolved) {
            // A quick failure proves nothing, since the JVM remembers a slow one for a while.
            slowNames.remove(name);
        }
        CompletableFuture<List<InetAddress>> answer = requireNonNull(lane.answers.remove(name));
        busy--;
        enqueue(lane);
        startWaiting();
        return answer;
    }

    @Override
    public synchronized void close() {
        threads.shutdownNow();
    }
}
