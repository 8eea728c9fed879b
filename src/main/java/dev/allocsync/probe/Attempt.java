package dev.allocsync.probe;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Throwables;
import com.google.common.net.InetAddresses;
import com.google.common.primitives.Ints;
import dev.allocsync.model.GoDuration;
import dev.allocsync.model.Health;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Target;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.probe.Result.Contact;
import dev.allocsync.threads.Uptime;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelException;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One probe, from its addresses to its result. The first finding counts. Confined to the thread of the probes. */
@SuppressWarnings("FutureReturnValueIgnored") // Nothing follows from a close that fails.
final class Attempt {
    private static final long LINGER = TimeUnit.SECONDS.toNanos(1);

    /** How much is read after the result. */
    private static final int LONGEST_REST = 16 * 1024 * 1024;

    /** A pool would hold megabytes for the sake of a few short-lived buffers. */
    private static final ByteBufAllocator BUFFERS = new UnpooledByteBufAllocator(false);

    final CompletableFuture<Result> result = new CompletableFuture<>();

    private final NetworkProbes network;
    private final WorkloadKey workload;
    private final Probe.Network probe;
    private final Exchange exchange;
    private final Caller caller;
    private List<InetAddress> addresses = List.of();
    private @Nullable Channel channel;
    private long nanosLeft;
    private long chargedUntil = Uptime.now();

    /** How many bytes it may read before it waits for {@link #allow}. A read may overdraw it. */
    private int allowance;

    Attempt(NetworkProbes network, WorkloadKey workload, Probe.Network probe, Caller caller) {
        this.caller = caller;
        this.network = network;
        this.workload = workload;
        this.probe = probe;
        exchange = Exchange.of(probe, network.tls);
        nanosLeft = probe.schedule().timeout().toNanos();
        allowance = exchange.mostBytes();
    }

    void begin() {
        String host = probe.target().host();
        if (Hosts.isIp(host)) {
            connectIfAllowed(List.of(InetAddresses.forString(host)));
            return;
        }
        network.lookups
                .of(workload, host)
                .whenComplete((found, failure) -> network.execute(() -> {
                    if (failure == null) {
                        connectIfAllowed(found);
                    } else {
                        end(Health.CRITICAL, Text.causeOf(failure), Contact.SILENT);
                    }
                }));
    }

    /** Takes the time since the last call, up to {@code most}, from the timeout. */
    void charge(long now, long most) {
        nanosLeft -= Math.min(now - chargedUntil, most);
        chargedUntil = now;
        if (caller.hasLeft()) {
            nanosLeft = Math.min(nanosLeft, LINGER);
        }
        if (result.isCancelled() || (nanosLeft <= 0 && result.isDone())) {
            close();
        } else if (nanosLeft <= 0) {
            timeOut();
        }
    }

    /** Whether it has used up its allowance for the rest of an answer. */
    boolean isPaused() {
        return allowance < 0;
    }

    void allow(int bytes) {
        allowance += bytes;
        if (channel != null && !isPaused()) {
            channel.config().setAutoRead(true);
        }
    }

    private void timeOut() {
        String within = " within " + GoDuration.format(probe.schedule().timeout());
        if (!addresses.isEmpty()) {
            end(Health.CRITICAL, "no answer" + within, Contact.SILENT);
        } else if (network.lookups.isHeldUp(workload, probe.target().host())) {
            notStarted("lookups of other names hang");
        } else {
            end(Health.CRITICAL, "the name did not resolve" + within, Contact.SILENT);
        }
    }

    private void connectIfAllowed(List<InetAddress> found) {
        Target target = probe.target();
        addresses = target.trusted() || (found.size() == 1 && network.targets.allows(found.get(0)))
                ? found
                : found.stream().filter(network.targets::allows).toList();
        if (addresses.isEmpty()) {
            String barred =
                    found.stream().map(InetAddresses::toAddrString).sorted().collect(joining(", "));
            end(Health.CRITICAL, "ALLOCSYNC_CHECK_TARGETS does not allow " + barred, Contact.UNTRIED);
        } else {
            connect(target.port());
        }
    }

    /** Begins the exchange on a new connection to the target's host, in place of any earlier one. */
    void connect(int port) {
        hangUp();
        allowance = exchange.mostBytes();
        connect(port, 0);
    }

    private void connect(int port, int index) {
        if (result.isDone()) {
            return;
        }
        InetAddress address = addresses.get(index);
        boolean isLast = index == addresses.size() - 1;
        Channel opened;
        try {
            opened = new NioSocketChannel(
                    address instanceof Inet4Address
                            ? SocketChannel.open(StandardProtocolFamily.INET)
                            : SocketChannel.open());
        } catch (IOException | ChannelException noDescriptor) {
            notStarted(Text.causeOf(noDescriptor));
            return;
        }
        channel = opened;
        // An address that stays silent leaves half of the time to those after it.
        opened.config()
                .setAllocator(BUFFERS)
                .setConnectTimeoutMillis(isLast ? 0 : Ints.saturatedCast(1 + nanosLeft / 2_000_000));
        network.loop.register(opened);
        opened.connect(new InetSocketAddress(address, port))
                .addListener(done -> NetworkProbes.guard(() -> {
                    if (done.isSuccess()) {
                        caller.connected();
                        converse(opened);
                        return;
                    }
                    opened.close();
                    if (isLast) {
                        failToConnect(done.cause());
                    } else {
                        connect(port, index + 1);
                    }
                }));
    }

    private void failToConnect(Throwable failure) {
        String cause = Text.causeOf(failure);
        if (Throwables.getRootCause(failure) instanceof BindException) {
            notStarted(cause);
        } else {
            boolean refused = failure instanceof ConnectException
                    && !(failure instanceof ConnectTimeoutException)
                    && !cause.contains("timed out");
            end(Health.CRITICAL, cause, refused ? Contact.ANSWERED : Contact.SILENT);
        }
    }

    private void converse(Channel connected) {
        try {
            exchange.begin(connected, this);
            if (!result.isDone()) {
                connected.pipeline().addFirst("limit", new Limit()).addLast("failures", new Failures());
            }
        } catch (RuntimeException e) {
            fail(e);
        }
    }

    void finish(Health status, String finding) {
        end(status, finding, Contact.ANSWERED);
    }

    /** Reads on for the rest of the timeout, and a moment at least, so that the server logs no broken connection. */
    void finishAndLinger(Health status, String finding) {
        if (report(status, finding, Contact.ANSWERED)) {
            nanosLeft = Math.max(nanosLeft, LINGER);
        }
    }

    void fail(Throwable failure) {
        if (Throwables.getRootCause(failure) instanceof Error fault) {
            NetworkProbes.escalate(fault);
            notStarted(Text.causeOf(fault));
        } else {
            finish(Health.CRITICAL, Text.cut(Text.causeOf(failure), 200));
        }
    }

    /** False for a connection that has been left for a redirect, whose last events mean nothing. */
    boolean isOn(Channel connection) {
        return connection.equals(channel);
    }

    void close() {
        if (network.forget(this)) {
            caller.disconnected();
        }
        hangUp();
    }

    private void hangUp() {
        Channel last = channel;
        channel = null;
        if (last != null) {
            last.close();
        }
    }

    /** For what the operator lacks, which says nothing of the target. */
    private void notStarted(String why) {
        result.complete(Result.unknown("the probe could not be started: " + why));
        close();
    }

    private void end(Health status, String finding, Contact contact) {
        report(status, finding, contact);
        close();
    }

    private boolean report(Health status, String finding, Contact contact) {
        return !result.isDone()
                && result.complete(Result.ofNetwork(status, exchange.label() + ": " + finding, contact));
    }

    /** First in the pipeline, so that no decoder sees more than the exchange allows, and no answer takes the thread. */
    private final class Limit extends ChannelInboundHandlerAdapter {
        private int bytesRead;

        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            ByteBuf bytes = (ByteBuf) message;
            bytesRead += bytes.readableBytes();
            allowance -= bytes.readableBytes();
            if (bytesRead <= exchange.mostBytes() + (result.isDone() ? LONGEST_REST : 0)) {
                context.fireChannelRead(bytes);
                if (isPaused()) {
                    context.channel().config().setAutoRead(false);
                }
            } else {
                bytes.release();
                finish(Health.CRITICAL, "no result in the first " + exchange.mostBytes() / 1024 + " KiB of the answer");
            }
        }
    }

    /** Last in the pipeline, where it gets what the exchange's own handlers pass on. */
    private final class Failures extends ChannelInboundHandlerAdapter {
        @Override
        public void channelInactive(ChannelHandlerContext context) {
            if (isOn(context.channel())) {
                finish(Health.CRITICAL, "the connection closed without an answer");
            }
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
            if (isOn(context.channel())) {
                fail(failure);
            }
        }
    }
}
