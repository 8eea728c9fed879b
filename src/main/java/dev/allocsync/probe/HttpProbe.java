package dev.allocsync.probe;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableSortedSet;
import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.ssl.SslCloseCompletionEvent;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An HTTP/1.1 request and those that its redirects ask for, judged by the last status code alone. No text of an answer
 * reaches the output.
 */
final class HttpProbe implements Exchange {
    /** The same as an agent's, so that a target's log filters work in both modes. */
    static final String USER_AGENT = "Consul Health Check";

    private static final String NOT_HTTP = "the answer is not HTTP/1.1";
    private static final int HEADER_BYTES = 64 * 1024;
    private static final int MOST_REDIRECTS = 10;
    private static final int MOST_INTERIM_ANSWERS = 5;
    private static final Set<Integer> REDIRECTS = Set.of(301, 302, 303, 307, 308);
    private static final Set<Integer> BODILESS = Set.of(101, 204, 304);
    private static final Set<String> METHODS_WITH_BODY = Set.of("POST", "PUT", "PATCH");
    private static final Set<String> OWN_HEADERS = ImmutableSortedSet.orderedBy(String.CASE_INSENSITIVE_ORDER)
            .add("Host", "User-Agent", "Connection", "Transfer-Encoding", "Content-Length")
            .build();

    private final Probe.Http check;
    private final TlsClient tls;
    private Probe.Http request;
    private int redirects;

    HttpProbe(Probe.Http check, TlsClient tls) {
        this.check = check;
        this.tls = tls;
        request = check;
    }

    /** Whether the target has answered that it does not accept the request's credentials. */
    static boolean isRefusal(Result result) {
        return result.output().endsWith(": " + HttpResponseStatus.UNAUTHORIZED)
                || result.output().endsWith(": " + HttpResponseStatus.FORBIDDEN);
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
        channel.pipeline().addLast("answer", new Answer(attempt));
        var unused = channel.writeAndFlush(Unpooled.wrappedBuffer(encoded()));
    }

    /** The resolver and {@link Urls} let no line break into the method, the path or a header. */
    private byte[] encoded() {
        StringBuilder text = new StringBuilder(256)
                .append(request.method())
                .append(' ')
                .append(Urls.onTheWire(request.path()))
                .append(" HTTP/1.1\r\n");
        addHeader(text, "Host", firstOr("Host", request.target().authority()));
        addHeader(text, "User-Agent", firstOr("User-Agent", USER_AGENT));
        addHeader(text, "Connection", "close");
        request.headers().forEach((name, values) -> {
            if (!OWN_HEADERS.contains(name)) {
                values.forEach(value -> addHeader(text, name, value));
            }
        });
        if (firstOr("Accept", "").isEmpty()) {
            addHeader(text, "Accept", "text/plain, text/*, */*");
        }
        if (!request.body().isEmpty() || METHODS_WITH_BODY.contains(request.method())) {
            addHeader(text, "Content-Length", Integer.toString(request.body().getBytes(UTF_8).length));
        }
        return text.append("\r\n").append(request.body()).toString().getBytes(UTF_8);
    }

    private static void addHeader(StringBuilder text, String name, String value) {
        text.append(name).append(": ").append(value.strip()).append("\r\n");
    }

    private String firstOr(String name, String usual) {
        for (Map.Entry<String, List<String>> header : request.headers().entrySet()) {
            String first = header.getValue().get(0);
            if (Ascii.equalsIgnoreCase(header.getKey(), name) && !first.isBlank()) {
                return first;
            }
        }
        return usual;
    }

    private final class Answer extends ChannelInboundHandlerAdapter {
        private final Attempt attempt;

        /** The head so far, a character for each byte. */
        private final StringBuilder text = new StringBuilder();

        private int lineStart;
        private int interimAnswers;
        private @Nullable BodyEnd body;

        Answer(Attempt attempt) {
            this.attempt = attempt;
        }

        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            ByteBuf bytes = (ByteBuf) message;
            try {
                while (bytes.isReadable() && attempt.isOn(context.channel()) && !attempt.result.isDone()) {
                    readLine(bytes);
                }
                if (body != null && attempt.isOn(context.channel()) && body.isReachedWith(bytes)) {
                    attempt.close();
                }
            } finally {
                bytes.release();
            }
        }

        private void readLine(ByteBuf bytes) {
            int end = bytes.bytesBefore((byte) '\n');
            text.append(bytes.readString(end < 0 ? bytes.readableBytes() : end + 1, ISO_8859_1));
            if (lineStart == 0
                    && !HttpHead.PREFIX.startsWith(
                            text.substring(0, Math.min(text.length(), HttpHead.PREFIX.length())))) {
                attempt.finish(Health.CRITICAL, NOT_HTTP);
            } else if (text.length() > HEADER_BYTES) {
                attempt.finish(Health.CRITICAL, "the answer's headers are larger than " + HEADER_BYTES / 1024 + " KiB");
            } else if (end >= 0 && text.length() - lineStart == (text.charAt(lineStart) == '\r' ? 2 : 1)) {
                HttpHead head = HttpHead.parse(text.substring(0, lineStart - 1));
                text.setLength(0);
                lineStart = 0;
                judge(head);
            } else if (end >= 0) {
                lineStart = text.length();
            }
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            if (!text.isEmpty() && attempt.isOn(context.channel())) {
                attempt.finish(Health.CRITICAL, "the connection closed within the answer");
            }
            context.fireChannelInactive();
        }

        /** A server may end its answer with TLS alone, and then wait for the client to close. */
        @Override
        public void userEventTriggered(ChannelHandlerContext context, Object event) {
            if (event instanceof SslCloseCompletionEvent && attempt.result.isDone()) {
                attempt.close();
            }
        }

        private void judge(@Nullable HttpHead head) {
            if (head == null) {
                attempt.finish(Health.CRITICAL, NOT_HTTP);
                return;
            }
            int code = head.code();
            if (code / 100 == 1 && code != HttpResponseStatus.SWITCHING_PROTOCOLS.code()) {
                if (++interimAnswers > MOST_INTERIM_ANSWERS) {
                    attempt.finish(Health.CRITICAL, "more than " + MOST_INTERIM_ANSWERS + " interim answers");
                }
                return;
            }
            boolean hasNoBody = request.method().equals("HEAD") || BODILESS.contains(code);
            body = new BodyEnd(hasNoBody ? 0 : head.bodyBytes());
            String status = HttpResponseStatus.valueOf(code).toString();
            if (code / 100 == 2) {
                attempt.finishAndLinger(Health.PASSING, status);
            } else if (REDIRECTS.contains(code)) {
                follow(code, status, head.location());
            } else {
                boolean busy = code == HttpResponseStatus.TOO_MANY_REQUESTS.code();
                attempt.finishAndLinger(busy ? Health.WARNING : Health.CRITICAL, status);
            }
        }

        private void follow(int code, String status, String location) {
            if (check.disableRedirects()) {
                attempt.finishAndLinger(Health.CRITICAL, status + " (this check follows no redirect)");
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
    }
}
