package dev.allocsync.probe;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.PrematureChannelClosureException;
import io.netty.handler.codec.TooLongFrameException;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.DefaultHttpHeadersFactory;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpClientCodec;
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

/**
 * An HTTP/1.1 request and those that its redirects ask for, judged by the last status code alone. No text of an answer
 * reaches the output.
 */
final class HttpProbe implements Exchange {
    /** The same as an agent's, so that a target's log filters work in both modes. */
    static final String USER_AGENT = "Consul Health Check";

    private static final int HEADER_BYTES = 64 * 1024;
    private static final int MOST_REDIRECTS = 10;
    private static final int MOST_INTERIM_ANSWERS = 5;
    private static final Set<Integer> REDIRECTS = Set.of(301, 302, 303, 307, 308);
    private static final Set<String> METHODS_WITH_BODY = Set.of("POST", "PUT", "PATCH");

    /** As lenient as an agent. Netty's strictness is for proxies, which pass on what they read. */
    private static final HttpDecoderConfig DECODING = new HttpDecoderConfig()
            .setMaxInitialLineLength(HEADER_BYTES)
            .setMaxHeaderSize(HEADER_BYTES)
            .setStrictLineParsing(false)
            .setAllowDuplicateContentLengths(true)
            .setHeadersFactory(DefaultHttpHeadersFactory.headersFactory().withValidation(false));

    private final Probe.Http check;
    private final TlsClient tls;
    private Probe.Http request;
    private int redirects;

    HttpProbe(Probe.Http check, TlsClient tls) {
        this.check = check;
        this.tls = tls;
        request = check;
    }

    /** Without the query, which may hold a key. */
    @Override
    public String label() {
        int query = check.path().indexOf('?');
        return "HTTP " + check.method() + (check.tls().enabled() ? " https://" : " http://")
                + check.target().authority()
                + (query < 0 ? check.path() : check.path().substring(0, query))
                + (redirects == 0 ? "" : ", redirected");
    }

    @Override
    public int mostBytes() {
        return 2 * HEADER_BYTES;
    }

    @Override
    public void begin(Channel channel, Attempt attempt) {
        if (request.tls().enabled()) {
            tls.secure(channel, attempt, check, request.tls());
        }
        channel.pipeline()
                .addLast("codec", new HttpClientCodec(DECODING, false, false))
                .addLast("answer", new Answer(attempt));
        var unused = channel.writeAndFlush(encoded());
    }

    private FullHttpRequest encoded() {
        byte[] body = request.body().getBytes(UTF_8);
        FullHttpRequest message = new DefaultFullHttpRequest(
                HttpVersion.HTTP_1_1,
                HttpMethod.valueOf(request.method()),
                Urls.onTheWire(request.path()),
                Unpooled.wrappedBuffer(body));
        HttpHeaders headers = message.headers();
        request.headers()
                .forEach((name, values) -> values.forEach(
                        value -> headers.add(name, new AsciiString(value.strip().getBytes(UTF_8)))));
        headers.set("Host", firstOr(headers, "Host", request.target().authority()))
                .set("User-Agent", firstOr(headers, "User-Agent", USER_AGENT))
                .set("Connection", "close")
                .remove("Transfer-Encoding")
                .remove("Content-Length");
        if (!headers.contains("Accept")) {
            headers.set("Accept", "text/plain, text/*, */*");
        }
        if (body.length > 0 || METHODS_WITH_BODY.contains(request.method())) {
            headers.setInt("Content-Length", body.length);
        }
        return message;
    }

    private static String firstOr(HttpHeaders headers, String name, String usual) {
        String given = headers.get(name, "");
        return given.isEmpty() ? usual : given;
    }

    private final class Answer extends SimpleChannelInboundHandler<HttpObject> {
        private final Attempt attempt;
        private int interimAnswers;

        Answer(Attempt attempt) {
            super(HttpObject.class);
            this.attempt = attempt;
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, HttpObject part) {
            if (!attempt.isOn(context.channel())) {
                return;
            }
            if (part.decoderResult().isFailure()) {
                attempt.finish(Health.CRITICAL, flawOf(part.decoderResult().cause()));
            } else if (part instanceof HttpResponse head) {
                judge(head);
            } else if (part instanceof LastHttpContent && attempt.result.isDone()) {
                attempt.close();
            }
        }

        private void judge(HttpResponse head) {
            int code = head.status().code();
            String status = HttpResponseStatus.valueOf(code).toString();
            if (code / 100 == 1 && code != HttpResponseStatus.SWITCHING_PROTOCOLS.code()) {
                if (++interimAnswers > MOST_INTERIM_ANSWERS) {
                    attempt.finish(Health.CRITICAL, "more than " + MOST_INTERIM_ANSWERS + " interim answers");
                }
            } else if (code / 100 == 2) {
                attempt.finishAndLinger(Health.PASSING, status);
            } else if (REDIRECTS.contains(code)) {
                follow(code, status, head.headers().get("Location", ""));
            } else {
                boolean busy = code == HttpResponseStatus.TOO_MANY_REQUESTS.code();
                attempt.finishAndLinger(busy ? Health.WARNING : Health.CRITICAL, status);
            }
        }

        private void follow(int code, String status, String location) {
            if (check.disableRedirects()) {
                attempt.finishAndLinger(Health.CRITICAL, status + " (disableRedirects is set)");
            } else if (redirects == MOST_REDIRECTS) {
                attempt.finishAndLinger(Health.CRITICAL, "more than " + MOST_REDIRECTS + " redirects");
            } else {
                try {
                    request = Urls.redirected(request, code, location);
                } catch (IllegalArgumentException refused) {
                    attempt.finishAndLinger(Health.CRITICAL, status + " (" + refused.getMessage() + ")");
                    return;
                }
                redirects++;
                attempt.connect(request.target().port());
            }
        }

        private static String flawOf(Throwable failure) {
            if (failure instanceof TooLongFrameException) {
                return "the answer's headers are larger than " + HEADER_BYTES / 1024 + " KiB";
            }
            return failure instanceof PrematureChannelClosureException
                    ? "the connection closed within the answer"
                    : "the answer is not HTTP/1.1";
        }
    }
}
