package dev.allocsync.probe;

import dev.allocsync.model.Probe;
import dev.allocsync.model.WorkloadKey;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Runs HTTP, TCP and gRPC probes, all on one thread. */
final class NetworkProbes implements AutoCloseable {
    private final EventLoopGroup group = new MultiThreadIoEventLoopGroup(
            1, new DefaultThreadFactory("probe-network", true), NioIoHandler.newFactory());
    private final EventLoop loop = group.next();
    private final Bootstrap bootstrap = new Bootstrap()
            .group(group)
            .channel(NioSocketChannel.class)
            .disableResolver()
            // A pool would hold megabytes for the sake of a few short-lived buffers.
            .option(ChannelOption.ALLOCATOR, new UnpooledByteBufAllocator(false))
            .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 0);
    private final Addresses addresses;

    NetworkProbes(Addresses addresses) {
        this.addresses = addresses;
    }

    /** The result always comes, within the probe's timeout. Cancelling it closes the connection. */
    CompletableFuture<Result> run(WorkloadKey workload, Probe.Network probe) {
        Attempt attempt = new Attempt(probe, Exchange.of(probe), bootstrap, loop);
        CompletableFuture<List<InetAddress>> found = addresses.of(workload, probe.target());
        loop.execute(() -> attempt.begin(found));
        return attempt.result();
    }

    /** Runs the action after the delay, and not before the thread has caught up with its connections. */
    void afterTurn(Duration delay, Runnable action) {
        loop.execute(() -> {
            var unused = loop.schedule(action, delay.toNanos(), TimeUnit.NANOSECONDS);
        });
    }

    @Override
    public void close() {
        var unused = group.shutdownGracefully(100, 1000, TimeUnit.MILLISECONDS);
    }
}
