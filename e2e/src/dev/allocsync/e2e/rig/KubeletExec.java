package dev.allocsync.e2e.rig;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.base.Suppliers;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.QueryStringDecoder;
import io.netty.handler.codec.http.websocketx.BinaryWebSocketFrame;
import io.netty.handler.codec.http.websocketx.CloseWebSocketFrame;
import io.netty.handler.codec.http.websocketx.PingWebSocketFrame;
import io.netty.handler.codec.http.websocketx.PongWebSocketFrame;
import io.netty.handler.codec.http.websocketx.WebSocketServerHandshakerFactory;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** A Node whose kubelet is a stand-in on loopback. The real API server passes it each exec, and it runs nothing. */
public final class KubeletExec implements AutoCloseable {
    private static final Supplier<Authority.Issued> CERTIFICATE =
            Suppliers.memoize(() -> Authority.shared().issue("127.0.0.1"));

    private final int port = Ports.free();
    private final EventLoopGroup thread = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    private final Queue<Run> runs = new ConcurrentLinkedQueue<>();
    private final Queue<Channel> hung = new ConcurrentLinkedQueue<>();
    private final Map<String, Reply> replies = new ConcurrentHashMap<>();

    public record Run(String pod, String container, List<String> command) {}

    /** @param status what the kubelet says at the end; empty if the script never ends */
    private record Reply(String output, String status) {}

    public KubeletExec(Cluster cluster) {
        SslContext tls = Io.get(() -> SslContextBuilder.forServer(
                        CERTIFICATE.get().certificate().toFile(),
                        CERTIFICATE.get().key().toFile())
                .build());
        new ServerBootstrap()
                .group(thread)
                .channel(NioServerSocketChannel.class)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        channel.pipeline()
                                .addLast(
                                        tls.newHandler(channel.alloc()),
                                        new HttpServerCodec(),
                                        new HttpObjectAggregator(1024),
                                        new Session());
                    }
                })
                .bind("127.0.0.1", port)
                .syncUninterruptibly();
        Node node = new NodeBuilder()
                .withNewMetadata()
                .withName(node())
                .endMetadata()
                .withNewStatus()
                .addNewAddress("127.0.0.1", "InternalIP")
                .withNewDaemonEndpoints()
                .withNewKubeletEndpoint(port)
                .endDaemonEndpoints()
                .endStatus()
                .build();
        cluster.client().resource(node).create();
    }

    public String node() {
        return "kubelet-" + port;
    }

    /** From now on the program ends like this. One that was never named does not exist. */
    public void exits(String program, int code, String output) {
        replies.put(program, new Reply(output, code == 0 ? "{\"status\": \"Success\"}" : """
                {"status": "Failure", "reason": "NonZeroExitCode", "details": {"causes": [{"reason": "ExitCode", "message": "%d"}]}}""".formatted(code)));
    }

    /** From now on the runtime gives this error for the program. */
    public void fails(String program, String error) {
        replies.put(
                program,
                new Reply(
                        "",
                        Json.object()
                                .put("status", "Failure")
                                .put("message", error)
                                .toString()));
    }

    public void hangs(String program) {
        replies.put(program, new Reply("", ""));
    }

    /** How many scripts hang with their connection open. */
    public long hanging() {
        return hung.stream().filter(Channel::isActive).count();
    }

    public List<Run> runs(String program) {
        return runs.stream().filter(run -> run.command().get(0).equals(program)).toList();
    }

    public void awaitRuns(String program, int more) {
        int wanted = runs(program).size() + more;
        eventually(
                () -> assertThat(runs(program).size()).as("runs of %s", program).isGreaterThanOrEqualTo(wanted));
    }

    @Override
    public void close() {
        thread.shutdownGracefully(0, 0, TimeUnit.SECONDS).syncUninterruptibly();
    }

    private final class Session extends SimpleChannelInboundHandler<Object> {
        @Override
        protected void channelRead0(ChannelHandlerContext context, Object message) {
            Channel channel = context.channel();
            if (message instanceof FullHttpRequest request) {
                QueryStringDecoder uri = new QueryStringDecoder(request.uri());
                List<String> path = Splitter.on('/').splitToList(uri.path());
                Run run = new Run(path.get(3), path.get(4), uri.parameters().get("command"));
                runs.add(run);
                new WebSocketServerHandshakerFactory(uri.path(), "v4.channel.k8s.io", false)
                        .newHandshaker(request)
                        .handshake(channel, request)
                        .addListener(upgraded -> answer(channel, run));
            } else if (message instanceof CloseWebSocketFrame) {
                hangUp(channel);
            } else if (message instanceof PingWebSocketFrame ping) {
                var unused = channel.writeAndFlush(
                        new PongWebSocketFrame(ping.content().retain()));
            }
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable lostConnection) {
            var unused = context.close();
        }

        private void answer(Channel channel, Run run) {
            Reply reply = replies.getOrDefault(run.command().get(0), new Reply("", """
                    {"status": "Failure", "reason": "InternalError", "message": "executable file not found", "details": {"causes": [{"message": "not found"}]}}"""));
            send(channel, 1, "");
            Splitter.fixedLength(3000).split(reply.output()).forEach(part -> send(channel, 1, part));
            if (reply.status().isEmpty()) {
                hung.add(channel);
            } else {
                send(channel, 3, reply.status());
                hangUp(channel);
            }
        }

        private void send(Channel channel, int stream, String text) {
            var unused = channel.writeAndFlush(
                    new BinaryWebSocketFrame(Unpooled.wrappedBuffer(new byte[] {(byte) stream}, text.getBytes(UTF_8))));
        }

        private void hangUp(Channel channel) {
            channel.writeAndFlush(new CloseWebSocketFrame(1000, "")).addListener(ChannelFutureListener.CLOSE);
        }
    }
}
