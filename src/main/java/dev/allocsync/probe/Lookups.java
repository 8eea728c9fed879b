package dev.allocsync.probe;

import static java.util.Objects.requireNonNull;

import dev.allocsync.model.WorkloadKey;
import dev.allocsync.threads.Daemons;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Looks up host names, which blocks a thread for each. It guards a queue for each workload, so that names that hang hold
 * up only their own: a workload always gets one thread, and more while there are some to spare.
 */
public final class Lookups implements AutoCloseable {
    static final int SHARED_THREADS = 128;
    private static final int THREADS_OF_A_WORKLOAD = 32;

    private final Addresses.Lookup lookup;
    private final ExecutorService threads = Executors.newCachedThreadPool(Daemons.named("lookup-%d"));
    private final Map<WorkloadKey, Lane> lanes = new HashMap<>();
    private int busy;

    private static final class Lane {
        final Queue<String> waiting = new ArrayDeque<>();

        /** One for each name, so that a name that hangs takes one thread however many checks have it. */
        final Map<String, CompletableFuture<List<InetAddress>>> answers = new HashMap<>();

        int busy;
    }

    public Lookups() {
        this(InetAddress::getAllByName);
    }

    Lookups(Addresses.Lookup lookup) {
        this.lookup = lookup;
    }

    public synchronized CompletableFuture<List<InetAddress>> of(WorkloadKey workload, String name) {
        Lane lane = lanes.computeIfAbsent(workload, unused -> new Lane());
        CompletableFuture<List<InetAddress>> answer = lane.answers.get(name);
        if (answer == null) {
            answer = new CompletableFuture<>();
            lane.answers.put(name, answer);
            lane.waiting.add(name);
            startWaiting(workload, lane);
        }
        return answer;
    }

    private void startWaiting(WorkloadKey workload, Lane lane) {
        while (!lane.waiting.isEmpty()
                && !threads.isShutdown()
                && (lane.busy == 0 || (lane.busy < THREADS_OF_A_WORKLOAD && busy < SHARED_THREADS))) {
            String name = lane.waiting.remove();
            lane.busy++;
            busy++;
            threads.execute(() -> lookUp(workload, name));
        }
    }

    private void lookUp(WorkloadKey workload, String name) {
        List<InetAddress> found;
        try {
            found = List.of(lookup.addressesOf(name));
        } catch (UnknownHostException | RuntimeException e) {
            finish(workload, name).completeExceptionally(new UnknownHostException("the name does not resolve"));
            return;
        }
        finish(workload, name).complete(found);
    }

    /** Returns the answer to give, which is done outside the lock. */
    private synchronized CompletableFuture<List<InetAddress>> finish(WorkloadKey workload, String name) {
        Lane lane = requireNonNull(lanes.get(workload));
        lane.busy--;
        busy--;
        startWaiting(workload, lane);
        if (lane.busy == 0) {
            lanes.remove(workload);
        }
        return requireNonNull(lane.answers.remove(name));
    }

    @Override
    public synchronized void close() {
        threads.shutdownNow();
    }
}
