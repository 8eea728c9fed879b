package dev.allocsync.consul;

import dev.allocsync.model.GoDuration;
import dev.allocsync.threads.Daemons;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import org.apache.http.Header;
import org.apache.http.HttpHost;
import org.apache.http.HttpResponse;
import org.apache.http.client.ResponseHandler;
import org.apache.http.client.config.RequestConfig;
import org.apache.http.client.methods.HttpUriRequest;
import org.apache.http.config.RegistryBuilder;
import org.apache.http.conn.socket.ConnectionSocketFactory;
import org.apache.http.conn.socket.PlainConnectionSocketFactory;
import org.apache.http.impl.client.CloseableHttpClient;
import org.apache.http.impl.client.HttpClients;
import org.apache.http.impl.conn.PoolingHttpClientConnectionManager;

/** Opens pools of connections to Consul, and ends each request at its deadline, however its answer trickles in. */
final class Connections implements AutoCloseable {
    private final org.apache.http.config.Registry<ConnectionSocketFactory> sockets;
    private final Duration connect;
    private final List<CloseableHttpClient> opened = new ArrayList<>();
    private final ScheduledExecutorService deadlines = Daemons.pool("deadlines", 1);
    private volatile String defaultPolicy = "";

    Connections(ConsulSettings settings, Duration connect) {
        this.connect = connect;
        sockets = socketsFor(settings);
    }

    static org.apache.http.config.Registry<ConnectionSocketFactory> socketsFor(ConsulSettings settings) {
        RegistryBuilder<ConnectionSocketFactory> schemes = RegistryBuilder.<ConnectionSocketFactory>create()
                .register("http", PlainConnectionSocketFactory.INSTANCE);
        if (settings.addresses().stream()
                .anyMatch(address -> address.getScheme().equals("https"))) {
            schemes.register("https", new RotatingTls(settings.tls()));
        }
        return schemes.build();
    }

    final class Pool {
        private final CloseableHttpClient client;
        private final Duration timeout;

        private Pool(CloseableHttpClient client, Duration timeout) {
            this.client = client;
            this.timeout = timeout;
        }

        /** @throws CancellationException if someone else aborts the request */
        <T> T send(Servers.Server server, HttpUriRequest request, ResponseHandler<T> reader) throws IOException {
            URI address = server.address();
            if (server.ip() == null) {
                throw new UnknownHostException("the name does not resolve");
            }

            HttpHost host = new HttpHost(server.ip(), address.getHost(), portOf(address), address.getScheme());
            ScheduledFuture<?> deadline = deadlines.schedule(request::abort, timeout.toNanos(), TimeUnit.NANOSECONDS);
            try {
                return client.execute(host, request, answer -> reader.handleResponse(notePolicy(answer)));
            } catch (IOException | IllegalStateException failure) {
                if (!request.isAborted()) {
                    throw failure;
                }
                if (deadline.getDelay(TimeUnit.NANOSECONDS) > 0) {
                    throw new CancellationException();
                }
                throw new SocketTimeoutException("timed out after " + GoDuration.format(timeout));
            } finally {
                deadline.cancel(false);
            }
        }
    }

    static int portOf(URI address) {
        return address.getPort() >= 0 ? address.getPort() : address.getScheme().equals("https") ? 443 : 80;
    }

    Pool open(int size, Duration timeout) {
        // A connection lives a minute at most, so that new certificates and DNS answers come into use.
        PoolingHttpClientConnectionManager manager =
                new PoolingHttpClientConnectionManager(sockets, null, null, null, 1, TimeUnit.MINUTES);
        manager.setMaxTotal(size);
        manager.setDefaultMaxPerRoute(size);
        manager.setValidateAfterInactivity(250);
        CloseableHttpClient client = HttpClients.custom()
                .setConnectionManager(manager)
                // It ends before the deadline, so that such a request is known not to have been sent.
                .setDefaultRequestConfig(RequestConfig.custom()
                        .setConnectTimeout((int) Math.max(1, connect.toMillis() * 9 / 10))
                        .build())
                .setUserAgent("allocsync")
                .disableAutomaticRetries()
                .disableRedirectHandling()
                .disableCookieManagement()
                .disableContentCompression()
                .disableConnectionState()
                .disableAuthCaching()
                .build();
        opened.add(client);
        return new Pool(client, timeout);
    }

    /** The default ACL policy that the last good answer named. It is empty before Consul 1.9, or if a proxy drops it. */
    String defaultPolicy() {
        return defaultPolicy;
    }

    private HttpResponse notePolicy(HttpResponse answer) {
        if (answer.getStatusLine().getStatusCode() == 200) {
            Header header = answer.getFirstHeader("X-Consul-Default-ACL-Policy");
            defaultPolicy = header == null ? "" : header.getValue();
        }
        return answer;
    }

    @Override
    public void close() throws IOException {
        deadlines.shutdownNow();
        for (CloseableHttpClient client : opened) {
            client.close();
        }
    }
}
