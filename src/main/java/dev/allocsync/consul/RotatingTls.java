package dev.allocsync.consul;

import dev.allocsync.model.Text;
import dev.allocsync.tls.TlsFiles;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import org.apache.http.HttpHost;
import org.apache.http.conn.socket.ConnectionSocketFactory;
import org.apache.http.conn.ssl.DefaultHostnameVerifier;
import org.apache.http.conn.ssl.NoopHostnameVerifier;
import org.apache.http.conn.ssl.SSLConnectionSocketFactory;
import org.apache.http.conn.ssl.TrustAllStrategy;
import org.apache.http.protocol.HttpContext;
import org.apache.http.ssl.SSLContextBuilder;

/** Opens each TLS connection with the certificate files as they are now. It guards the last set that loaded. */
final class RotatingTls implements ConnectionSocketFactory {
    private static final char[] PASSWORD = "in memory only".toCharArray();

    private final ConsulSettings.Tls settings;
    private final TlsFiles files;
    private SSLConnectionSocketFactory factory;

    /** @throws IllegalArgumentException naming the variable whose file is of no use */
    RotatingTls(ConsulSettings.Tls settings) {
        this.settings = settings;
        files = new TlsFiles(
                "CONSUL", settings.verify() ? settings.caCert() : null, settings.clientCert(), settings.clientKey());
        factory = build(settings, files);
    }

    @Override
    public Socket createSocket(HttpContext context) {
        return new Socket();
    }

    @Override
    public Socket connectSocket(
            int timeout,
            Socket socket,
            HttpHost host,
            InetSocketAddress remote,
            InetSocketAddress local,
            HttpContext context)
            throws IOException {
        HttpHost named =
                settings.serverName().isEmpty() ? host : new HttpHost(settings.serverName(), host.getPort(), "https");
        return current().connectSocket(timeout, socket, named, remote, local, context);
    }

    private synchronized SSLConnectionSocketFactory current() {
        if (files.reload()) {
            factory = build(settings, files);
        }
        return factory;
    }

    private static SSLConnectionSocketFactory build(ConsulSettings.Tls settings, TlsFiles files) {
        try {
            SSLContextBuilder context = SSLContextBuilder.create();
            if (!settings.verify()) {
                context.loadTrustMaterial(TrustAllStrategy.INSTANCE);
            } else if (!files.authorities().isEmpty()) {
                KeyStore trusted = emptyStore();
                for (Certificate ca : files.authorities()) {
                    trusted.setCertificateEntry("ca" + trusted.size(), ca);
                }
                context.loadTrustMaterial(trusted, null);
            }
            if (files.client().isPresent()) {
                KeyStore own = emptyStore();
                own.setEntry("client", files.client().get(), new KeyStore.PasswordProtection(PASSWORD));
                context.loadKeyMaterial(own, PASSWORD);
            }
            return new SSLConnectionSocketFactory(
                    context.build(), settings.verify() ? new DefaultHostnameVerifier() : NoopHostnameVerifier.INSTANCE);
        } catch (GeneralSecurityException | IOException unusable) {
            throw new IllegalArgumentException("CONSUL_CLIENT_CERT: " + Text.causeOf(unusable), unusable);
        }
    }

    private static KeyStore emptyStore() throws GeneralSecurityException, IOException {
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        return store;
    }
}
