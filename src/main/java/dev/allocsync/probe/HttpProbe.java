package dev.allocsync.probe;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.PrematureChannelClosureException;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.AsciiString;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One HTTP/1.1 request, judged by its status code alone. No text of the answer reaches the output. */
final class HttpProbe implements Exchange {
    /** The same as an agent's, so that a target's log filters work in both modes. */
    static final String USER_AGENT = "Consul Health Check";

    private static final int MOST_BYTES = 64 * 1024;
    private static final Set<String> METHODS_WITH_BODY = Set.of("POST", "PUT", "PATCH");

    private final Probe.Http probe;
    private final @Nullable TlsClient tls;

    private HttpProbe(Probe.Http probe) {
        this.probe = probe;
        tls = probe.tls().enabled() ? new TlsClient(probe.tls(), probe.target(), false) : null;
    }

    static Exchange of(Probe.Http probe) {
        return new HttpProbe(probe);
    }

    /** Without the query, which may hold a key. */
    @Override
    public String label() {
        int query = probe.path().indexOf('?');
        return "HTTP " + probe.method() + (tls == null ? " http://" : " https://")
                + probe.target().authority()
                + (query < 0 ? probe.path() : probe.path().substring(0, query));
    }

    @Override
    public void begin(Channel channel, Attempt attempt) {
        if (tls != null) {
            tls.secure(channel, attempt);
        }
        channel.pipeline()
                .addLast(
                        new HttpClientCodec(new HttpDecoderConfig().setMaxHeaderSize(MOST_BYTES), false, false),
                        new Answer(attempt));
        var unused = channel.writeAndFlush(request());
    }

    private FullHttpRequest request() {
        byte[] body = probe.body().getBytes(UTF_8);
        FullHttpRequest request = new DefaultFullHttpRequest(
                HttpVersion.HTTP_1_1, HttpMethod.valueOf(probe.method()), probe.path(), Unpooled.wrappedBuffer(body));
        HttpHeaders headers = request.headers();
        probe.headers()
                .forEach((name, values) -> values.forEach(
                        value -> headers.add(name, new AsciiString(value.strip().getBytes(UTF_8)))));
        headers.set("Host", firstOr(headers, "Host", probe.target().authority()))
                .set("User-Agent", firstOr(headers, "User-Agent", USER_AGENT))
                .set("Connection", "close")
                .remove("Transfer-Encoding")
                .remove("Content-Length");
        if (!headers.contains("Accept")) {
            headers.set("Accept", "text/plain, text/*, */*");
        }
        if (body.length > 0 || METHODS_WITH_BODY.contains(probe.method())) {
            headers.setInt("Content-Length", body.length);
        }
        return request;
    }

    private static String firstOr(HttpHeaders headers, String name, String usual) {
        String given = headers.get(name, "");
        return given.isEmpty() ? usual : given;
    }

    private static final class Answer extends SimpleChannelInboundHandler<HttpObject> {
        private final Attempt attempt;
        private boolean judged;
        private int bodyBytes;

        Answer(Attempt attempt) {
            this.attempt = attempt;
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, HttpObject part) {
            if (part.decoderResult().isFailure()) {
                boolean cutShort = part.decoderResult().cause() instanceof PrematureChannelClosureException;
                attempt.finish(
                        Health.CRITICAL,
                        cutShort ? "the connection closed within the answer" : "the answer is not HTTP/1.1");
                return;
            }
            if (part instanceof HttpResponse head) {
                judge(head.status().code());
            }
            if (judged && part instanceof HttpContent content) {
                bodyBytes += content.content().readableBytes();
                if (content instanceof LastHttpContent || bodyBytes > MOST_BYTES) {
                    attempt.close();
                }
            }
        }

        private void judge(int code) {
            if (code / 100 == 1 && code != HttpResponseStatus.SWITCHING_PROTOCOLS.code()) {
                return;
            }
            judged = true;
            Health status = code / 100 == 2
                    ? Health.PASSING
                    : code == HttpResponseStatus.TOO_MANY_REQUESTS.code() ? Health.WARNING : Health.CRITICAL;
            attempt.finishAndLinger(
                    status,
                    HttpResponseStatus.valueOf(code) + (code / 100 == 3 ? " (redirects are not followed)" : ""));
        }
    }
}
