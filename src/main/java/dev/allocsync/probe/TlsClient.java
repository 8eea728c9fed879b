package dev.allocsync.probe;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.CharMatcher;
import dev.allocsync.model.Health;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Text;
import dev.allocsync.threads.Uptime;
import dev.allocsync.tls.TlsFiles;
import io.netty.channel.Channel;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.ApplicationProtocolNames;
import io.netty.handler.ssl.IdentityCipherSuiteFilter;
import io.netty.handler.ssl.NotSslRecordException;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslProvider;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SNIServerName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.StandardConstants;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/** TLS for probes, which trusts the JVM's authorities and those of its files. Confined to the thread of the probes. */
final class TlsClient {
    private static final Duration BETWEEN_READS = Duration.ofSeconds(1);

    private final TlsFiles files;
    private final Map<Kind, SslContext> contexts = new HashMap<>();
    private long nextRead;

    /** Each kind has its own sessions, so none resumes what another has verified or presented. */
    private record Kind(boolean skipVerify, boolean http2, boolean presentsCertificate) {}

    TlsClient(TlsFiles files) {
        this.files = files;
    }

    /** @param tls the check's own, or those after a redirect */
    void secure(Channel channel, Attempt attempt, Probe.Network check, Probe.Tls tls) {
        // Whoever writes a workload must not be able to change anything in the certificate's name.
        boolean onlyReads = check.match(new Probe.ByProtocol<>(
                tcp -> true,
                http -> http.method().equals("GET") || http.method().equals("HEAD"),
                grpc -> true));
        boolean http2 = check.match(new Probe.ByProtocol<>(tcp -> false, http -> false, grpc -> true));
        String serverName = CharMatcher.is('.')
                .trimTrailingFrom(tls.serverName().isEmpty() ? check.target().host() : tls.serverName());
        SslHandler handler = context(new Kind(tls.skipVerify(), http2, onlyReads))
                .newHandler(channel.alloc(), serverName, ((InetSocketAddress) channel.remoteAddress()).getPort());
        handler.setHandshakeTimeoutMillis(0);
        SSLParameters parameters = handler.engine().getSSLParameters();
        parameters.setServerNames(indication(serverName));
        handler.engine().setSSLParameters(parameters);
        var unused = handler.handshakeFuture().addListener(done -> {
            if (done.cause() instanceof NotSslRecordException) {
                attempt.finish(Health.CRITICAL, "the answer is not TLS");
            } else if (done.cause() instanceof SSLException failure) {
                attempt.finish(Health.CRITICAL, "TLS: " + Text.cut(Text.causeOf(failure), 200));
            }
        });
        channel.pipeline().addLast("tls", handler);
    }

    /** Left to itself, the JDK sends no name that lacks a dot or has an underscore. */
    private static List<SNIServerName> indication(String serverName) {
        if (Hosts.isIp(serverName)) {
            return List.of();
        }
        try {
            return List.of(new SNIHostName(serverName));
        } catch (IllegalArgumentException notStrictlyAHostName) {
            return List.of(new SNIServerName(StandardConstants.SNI_HOST_NAME, serverName.getBytes(UTF_8)) {});
        }
    }

    private SslContext context(Kind kind) {
        if (Uptime.now() >= nextRead) {
            nextRead = Uptime.in(BETWEEN_READS);
            if (files.reload()) {
                contexts.clear();
            }
        }
        return contexts.computeIfAbsent(kind, unused -> {
            try {
                return build(kind);
            } catch (GeneralSecurityException | IOException unusable) {
                throw new IllegalStateException(unusable);
            }
        });
    }

    private SslContext build(Kind kind) throws GeneralSecurityException, IOException {
        SslContextBuilder builder = SslContextBuilder.forClient()
                .sslProvider(SslProvider.JDK)
                // Netty's own list lacks ChaCha20 for TLS 1.2 and 1.3, which an agent has.
                .ciphers(
                        List.of(SSLContext.getDefault()
                                .getDefaultSSLParameters()
                                .getCipherSuites()),
                        IdentityCipherSuiteFilter.INSTANCE)
                .endpointIdentificationAlgorithm(kind.skipVerify() ? null : "HTTPS")
                // A resumed session would hide a certificate that has expired since.
                .sessionCacheSize(64)
                .sessionTimeout(60);
        if (kind.skipVerify()) {
            LenientCertificates.useOnThisThread();
            builder.trustManager(InsecureTrustManagerFactory.INSTANCE);
        } else if (!files.authorities().isEmpty()) {
            TrustManagerFactory usual = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            usual.init((KeyStore) null);
            List<X509Certificate> trusted = new ArrayList<>(files.authorities());
            trusted.addAll(List.of(((X509TrustManager) usual.getTrustManagers()[0]).getAcceptedIssuers()));
            builder.trustManager(trusted);
        }
        if (kind.presentsCertificate()) {
            files.client()
                    .ifPresent(own ->
                            builder.keyManager(own.getPrivateKey(), (X509Certificate[]) own.getCertificateChain()));
        }
        if (kind.http2()) {
            builder.applicationProtocolConfig(new ApplicationProtocolConfig(
                    ApplicationProtocolConfig.Protocol.ALPN,
                    ApplicationProtocolConfig.SelectorFailureBehavior.NO_ADVERTISE,
                    ApplicationProtocolConfig.SelectedListenerFailureBehavior.ACCEPT,
                    ApplicationProtocolNames.HTTP_2));
        }
        return builder.build();
    }
}
