package dev.allocsync.probe;

import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Probe;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.threads.Uptime;
import io.netty.channel.EventLoop;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * The one thread of all probes, and the HTTP, TCP and gRPC probes that are under way on it.
 *
 * <p>A timeout runs in ticks, and the thread reads its connections between any two. A tick that comes late counts
 * little more than one on time, so a pause or a backlog of the operator's own never uses up a target's time.
 */
final class NetworkProbes implements AutoCloseable {
    static final Duration TICK = Duration.ofMillis(20);
    private static final long LONGEST_TICK = TICK.toNanos() * 5 / 4;

    /** What all long answers may read in one tick together, so that they leave the thread to other probes. */
    private static final int BYTES_PER_TICK = 1024 * 1024;

    final EventLoop loop = new MultiThreadIoEventLoopGroup(
                    1, new DefaultThreadFactory("probes", true), NioIoHandler.newFactory())
            .next();
    final CheckTargets targets;
    final Lookups lookups;
    final TlsClient tls;

    private final Set<Attempt> open = new LinkedHashSet<>();
    private boolean ticking;
    private volatile boolean closed;

    NetworkProbes(CheckTargets targets, Lookups lookups, TlsClient tls) {
        this.targets = targets;
        this.lookups = lookups;
        this.tls = tls;
        var unused = loop.terminationFuture().addListener(ended -> {
            if (!closed) {
                escalate(new IllegalStateException("the thread of the probes has ended"));
            }
        });
    }

    /** On the thread only. The result always comes, on the thread. Cancelling it closes the connection. */
    CompletableFuture<Result> run(WorkloadKey workload, Probe.Network probe, Caller caller) {
        Attempt attempt = new Attempt(this, workload, probe, caller);
        open.add(attempt);
        keepTicking();
        attempt.begin();
        return attempt.result;
    }

    /** False if it was forgotten before. */
    boolean forget(Attempt attempt) {
        return open.remove(attempt);
    }

    void execute(Runnable task) {
        if (!closed) {
            loop.execute(() -> guard(task));
        }
    }

    void schedule(Duration delay, Runnable task) {
        if (!closed) {
            var unused = loop.schedule(() -> guard(task), delay.toNanos(), TimeUnit.NANOSECONDS);
        }
    }

    /** Netty and futures swallow what a task throws. This treats it as the death of a thread, which ends the process. */
    static void guard(Runnable task) {
        try {
            task.run();
        } catch (RuntimeException | Error fault) {
            escalate(fault);
        }
    }

    static void escalate(Throwable fault) {
        Thread thread = Thread.currentThread();
        thread.getUncaughtExceptionHandler().uncaughtException(thread, fault);
    }

    private void keepTicking() {
        if (!ticking && !open.isEmpty()) {
            ticking = true;
            schedule(TICK, this::tick);
        }
    }

    private void tick() {
        ticking = false;
        keepTicking();
        long now = Uptime.now();
        for (Attempt attempt : List.copyOf(open)) {
            attempt.charge(now, LONGEST_TICK);
        }
        List<Attempt> paused = open.stream().filter(Attempt::isPaused).toList();
        paused.forEach(attempt -> attempt.allow(BYTES_PER_TICK / paused.size()));
    }

    @Override
    public void close() {
        closed = true;
        lookups.close();
        var unused = loop.parent().shutdownGracefully(100, 1000, TimeUnit.MILLISECONDS);
    }
}
