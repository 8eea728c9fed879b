package dev.allocsync.consul;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.http.HttpResponse;
import org.apache.http.HttpResponseInterceptor;
import org.apache.http.client.config.RequestConfig;
import org.apache.http.config.RegistryBuilder;
import org.apache.http.conn.socket.ConnectionSocketFactory;
import org.apache.http.conn.socket.PlainConnectionSocketFactory;
import org.apache.http.impl.client.CloseableHttpClient;
import org.apache.http.impl.client.HttpClients;
import org.apache.http.impl.conn.PoolingHttpClientConnectionManager;

/** Opens pools of connections to Consul, and notes what the answers tell of its version. */
final class Pools implements AutoCloseable {
    private final String scheme;
    private final ConnectionSocketFactory sockets;
    private final Duration connect;
    private final List<CloseableHttpClient> opened = new ArrayList<>();
    private volatile boolean keepsIndexes;

    Pools(ConsulSettings settings, Duration connect) {
        this.connect = connect;
        scheme = settings.address().getScheme();
        sockets = scheme.equals("https") ? new RotatingTls(settings.tls()) : PlainConnectionSocketFactory.INSTANCE;
    }

    CloseableHttpClient open(int size, Duration read) {
        // A connection lives a minute at most, so that new certificates and DNS answers come into use.
        PoolingHttpClientConnectionManager manager = new PoolingHttpClientConnectionManager(
                RegistryBuilder.<ConnectionSocketFactory>create()
                        .register(scheme, sockets)
                        .build(),
                null,
                null,
                null,
                1,
                TimeUnit.MINUTES);
        manager.setMaxTotal(size);
        manager.setDefaultMaxPerRoute(size);
        manager.setValidateAfterInactivity(250);
        CloseableHttpClient pool = HttpClients.custom()
                .setConnectionManager(manager)
                .setDefaultRequestConfig(RequestConfig.custom()
                        .setConnectTimeout((int) connect.toMillis())
                        .setConnectionRequestTimeout((int) read.toMillis())
                        .setSocketTimeout((int) read.toMillis())
                        .build())
                .addInterceptorLast((HttpResponseInterceptor) (response, context) -> noteVersion(response))
                .setUserAgent("allocsync")
                .disableAutomaticRetries()
                .disableRedirectHandling()
                .disableCookieManagement()
                .disableContentCompression()
                .disableConnectionState()
                .build();
        opened.add(pool);
        return pool;
    }

    /**
     * Whether all servers agree on each entry's {@code ModifyIndex}. An old one that loads a snapshot makes up its own,
     * and would then refuse a conditional write that the leader takes. That was mended before 1.9 brought this header.
     */
    boolean keepsIndexes() {
        return keepsIndexes;
    }

    private void noteVersion(HttpResponse response) {
        if (response.getStatusLine().getStatusCode() == 200) {
            keepsIndexes = response.containsHeader("X-Consul-Default-ACL-Policy");
        }
    }

    @Override
    public void close() throws IOException {
        for (CloseableHttpClient pool : opened) {
            pool.close();
        }
    }
}
