package dev.allocsync.probe;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.CharMatcher;
import dev.allocsync.model.Health;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Target;
import dev.allocsync.model.Text;
import io.netty.channel.Channel;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.ApplicationProtocolNames;
import io.netty.handler.ssl.NotSslRecordException;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslProvider;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SNIServerName;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.StandardConstants;

/** TLS for one probe, which trusts what the JVM trusts. */
final class TlsClient {
    private static final Map<Kind, SslContext> CONTEXTS = new ConcurrentHashMap<>();

    private final SslContext context;
    private final String serverName;
    private final int port;

    private record Kind(boolean skipVerify, boolean http2) {}

    /** The first of a kind is slow to make, so this comes before a probe's timeout starts. */
    TlsClient(Probe.Tls tls, Target target, boolean http2) {
        context = CONTEXTS.computeIfAbsent(new Kind(tls.skipVerify(), http2), TlsClient::contextOf);
        serverName =
                CharMatcher.is('.').trimTrailingFrom(tls.serverName().isEmpty() ? target.host() : tls.serverName());
        port = target.port();
    }

    void secure(Channel channel, Attempt attempt) {
        SslHandler handler = context.newHandler(channel.alloc(), serverName, port);
        handler.setHandshakeTimeoutMillis(0);
        SSLParameters parameters = handler.engine().getSSLParameters();
        parameters.setServerNames(indication());
        handler.engine().setSSLParameters(parameters);
        var unused = handler.handshakeFuture().addListener(done -> {
            if (done.cause() instanceof NotSslRecordException) {
                attempt.finish(Health.CRITICAL, "the answer is not TLS");
            } else if (done.cause() instanceof SSLException failure) {
                attempt.finish(Health.CRITICAL, "TLS: " + Text.cut(Text.causeOf(failure), 200));
            }
        });
        channel.pipeline().addLast(handler);
    }

    /** Left to itself, the JDK sends no name that lacks a dot or has an underscore. */
    private List<SNIServerName> indication() {
        if (Hosts.isIp(serverName)) {
            return List.of();
        }
        try {
            return List.of(new SNIHostName(serverName));
        } catch (IllegalArgumentException notStrictlyAHostName) {
            return List.of(new SNIServerName(StandardConstants.SNI_HOST_NAME, serverName.getBytes(UTF_8)) {});
        }
    }

    private static SslContext contextOf(Kind kind) {
        SslContextBuilder builder = SslContextBuilder.forClient()
                .sslProvider(SslProvider.JDK)
                .endpointIdentificationAlgorithm(kind.skipVerify() ? null : "HTTPS")
                // A resumed session would hide a certificate that has expired since.
                .sessionCacheSize(64)
                .sessionTimeout(60);
        if (kind.skipVerify()) {
            builder.trustManager(InsecureTrustManagerFactory.INSTANCE);
        }
        if (kind.http2()) {
            builder.applicationProtocolConfig(new ApplicationProtocolConfig(
                    ApplicationProtocolConfig.Protocol.ALPN,
                    ApplicationProtocolConfig.SelectorFailureBehavior.NO_ADVERTISE,
                    ApplicationProtocolConfig.SelectedListenerFailureBehavior.ACCEPT,
                    ApplicationProtocolNames.HTTP_2));
        }
        try {
            return builder.build();
        } catch (SSLException e) {
            throw new UncheckedIOException(e);
        }
    }
}
