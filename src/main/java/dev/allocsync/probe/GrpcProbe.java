package dev.allocsync.probe;

import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http2.DefaultHttp2DataFrame;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.DefaultHttp2HeadersFrame;
import io.netty.handler.codec.http2.Http2ChannelDuplexHandler;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2DataFrame;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2FrameStream;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2HeadersFrame;
import io.netty.handler.codec.http2.Http2ResetFrame;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.util.ReferenceCountUtil;
import java.io.ByteArrayOutputStream;

/**
 * One call of {@code grpc.health.v1.Health/Check}. It speaks HTTP/2 directly: a gRPC channel for each probe would bring
 * its own name resolution, proxies and retries, none of which a probe may have.
 */
final class GrpcProbe implements Exchange {
    private static final int MOST_BYTES = 4096;
    private static final int HEADER_BYTES = 16 * 1024;
    /** A call takes under ten. Some frames must each be answered, so a flood of them costs more than its bytes. */
    private static final int MOST_FRAMES = 64;

    private static final String NOT_GRPC = "the answer is not gRPC";

    private final Probe.Grpc probe;
    private final TlsClient tls;

    GrpcProbe(Probe.Grpc probe, TlsClient tls) {
        this.probe = probe;
        this.tls = tls;
    }

    @Override
    public int mostBytes() {
        return 32 * 1024;
    }

    @Override
    public String label() {
        return "gRPC " + probe.target().authority() + (probe.service().isEmpty() ? "" : "/" + probe.service());
    }

    @Override
    public void begin(Channel channel, Attempt attempt) {
        if (probe.tls().enabled()) {
            tls.secure(channel, attempt, probe, probe.tls());
        }
        Call call = new Call(attempt);
        channel.pipeline()
                .addLast(
                        Http2FrameCodecBuilder.forClient()
                                .initialSettings(Http2Settings.defaultSettings()
                                        .pushEnabled(false)
                                        .maxHeaderListSize(HEADER_BYTES))
                                .gracefulShutdownTimeoutMillis(0)
                                .build(),
                        call);
        String serverName = probe.tls().serverName();
        Http2Headers headers = new DefaultHttp2Headers()
                .method("POST")
                .scheme(probe.tls().enabled() ? "https" : "http")
                .authority(serverName.isEmpty() ? probe.target().authority() : serverName)
                .path("/grpc.health.v1.Health/Check")
                .add("content-type", "application/grpc")
                .add("te", "trailers")
                .add("user-agent", HttpProbe.USER_AGENT);
        Http2FrameStream stream = call.newStream();
        var unusedHead = channel.write(new DefaultHttp2HeadersFrame(headers).stream(stream));
        var unusedBody = channel.writeAndFlush(
                new DefaultHttp2DataFrame(Unpooled.wrappedBuffer(GrpcHealth.request(probe.service())), true)
                        .stream(stream));
    }

    private static final class Call extends Http2ChannelDuplexHandler {
        private final Attempt attempt;
        private final ByteArrayOutputStream reply = new ByteArrayOutputStream();
        private int frames;

        Call(Attempt attempt) {
            this.attempt = attempt;
        }

        @Override
        public void channelRead(ChannelHandlerContext context, Object frame) {
            try {
                if (++frames > MOST_FRAMES) {
                    attempt.finish(Health.CRITICAL, "no result in the first " + MOST_FRAMES + " frames of the answer");
                } else if (frame instanceof Http2HeadersFrame headers) {
                    read(headers);
                } else if (frame instanceof Http2DataFrame data) {
                    reply.writeBytes(ByteBufUtil.getBytes(data.content()));
                    if (data.isEndStream() || reply.size() > MOST_BYTES) {
                        attempt.finish(Health.CRITICAL, NOT_GRPC);
                    }
                } else if (frame instanceof Http2ResetFrame) {
                    attempt.finish(Health.CRITICAL, "the server reset the call");
                }
            } finally {
                ReferenceCountUtil.release(frame);
            }
        }

        private void read(Http2HeadersFrame frame) {
            Integer httpStatus = frame.headers().getInt(":status");
            Integer code = frame.headers().getInt("grpc-status");
            if (code != null && code != 0) {
                attempt.finish(Health.CRITICAL, GrpcHealth.failure(code));
            } else if (httpStatus != null && httpStatus > 200) {
                attempt.finish(Health.CRITICAL, NOT_GRPC + " but HTTP " + httpStatus);
            } else if (frame.isEndStream()) {
                String state = code == null
                        ? NOT_GRPC
                        : GrpcHealth.stateIn(reply.toByteArray()).orElse(NOT_GRPC);
                attempt.finish(state.equals(GrpcHealth.SERVING) ? Health.PASSING : Health.CRITICAL, state);
            }
        }

        /** Netty's message would quote the bytes that it got. */
        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
            Http2Exception cause = Http2CodecUtil.getEmbeddedHttp2Exception(failure);
            if (cause == null) {
                attempt.fail(failure);
            } else if (String.valueOf(cause.getMessage()).startsWith("Header size exceeded")) {
                attempt.finish(Health.CRITICAL, "the answer's headers are larger than " + HEADER_BYTES / 1024 + " KiB");
            } else {
                attempt.finish(Health.CRITICAL, NOT_GRPC);
            }
        }
    }
}
