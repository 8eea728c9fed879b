package dev.allocsync.probe;

import static java.util.Objects.requireNonNull;

import dev.allocsync.model.GoDuration;
import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Text;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelException;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoop;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One probe, from its addresses to its result. The first finding counts. Confined to the network thread. */
@SuppressWarnings("FutureReturnValueIgnored") // Nothing follows from a close that fails.
final class Attempt {
    private static final long LINGER_SECONDS = 1;

    private final Probe.Network probe;
    private final Exchange exchange;
    private final Bootstrap bootstrap;
    private final EventLoop loop;
    private final CompletableFuture<Result> result = new CompletableFuture<>();
    private @Nullable Future<?> deadline;
    private @Nullable Channel channel;

    Attempt(Probe.Network probe, Exchange exchange, Bootstrap bootstrap, EventLoop loop) {
        this.probe = probe;
        this.exchange = exchange;
        this.bootstrap = bootstrap;
        this.loop = loop;
    }

    CompletableFuture<Result> result() {
        return result;
    }

    void begin(CompletableFuture<List<InetAddress>> addresses) {
        Duration timeout = probe.schedule().timeout();
        deadline = loop.schedule(
                () -> finish(
                        Health.CRITICAL,
                        (addresses.isDone() ? "no answer" : "the name did not resolve") + " within "
                                + GoDuration.format(timeout)),
                timeout.toNanos(),
                TimeUnit.NANOSECONDS);
        result.whenComplete((found, cancelled) -> {
            if (cancelled != null) {
                loop.execute(this::close);
            }
        });
        addresses.whenCompleteAsync(
                (all, failure) -> {
                    if (failure == null) {
                        connect(all.iterator());
                    } else {
                        fail(failure);
                    }
                },
                loop);
    }

    private void connect(Iterator<InetAddress> addresses) {
        if (result.isDone()) {
            return;
        }
        ChannelFuture connecting = bootstrap
                .clone()
                .handler(new ChannelInboundHandlerAdapter())
                .connect(new InetSocketAddress(addresses.next(), probe.target().port()));
        if (connecting.cause() instanceof ChannelException noSocket) {
            // The operator is out of file descriptors, which says nothing of the target.
            result.complete(Result.unknown("the probe could not be started: " + Text.causeOf(noSocket)));
            close();
            return;
        }
        channel = connecting.channel();
        connecting.addListener(done -> {
            if (done.isSuccess()) {
                converse(connecting.channel());
            } else if (addresses.hasNext()) {
                connect(addresses);
            } else {
                fail(done.cause());
            }
        });
    }

    private void converse(Channel connected) {
        try {
            exchange.begin(connected, this);
            connected.pipeline().addLast(new Failures());
        } catch (RuntimeException e) {
            fail(e);
        }
    }

    void finish(Health status, String finding) {
        report(status, finding);
        close();
    }

    /** Leaves the server a moment to end its answer, so that it logs no broken connection. */
    void finishAndLinger(Health status, String finding) {
        if (report(status, finding)) {
            requireNonNull(deadline).cancel(false);
            deadline = loop.schedule(this::close, LINGER_SECONDS, TimeUnit.SECONDS);
        }
    }

    void fail(Throwable failure) {
        finish(Health.CRITICAL, Text.cut(Text.causeOf(failure), 200));
    }

    void close() {
        if (deadline != null) {
            deadline.cancel(false);
        }
        if (channel != null) {
            channel.close();
        }
    }

    private boolean report(Health status, String finding) {
        return !result.isDone() && result.complete(new Result(status, exchange.label() + ": " + finding));
    }

    /** Last in the pipeline, where it gets what the exchange's own handlers pass on. */
    final class Failures extends ChannelInboundHandlerAdapter {
        @Override
        public void channelInactive(ChannelHandlerContext context) {
            finish(Health.CRITICAL, "the connection closed without an answer");
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
            fail(failure);
        }
    }
}
