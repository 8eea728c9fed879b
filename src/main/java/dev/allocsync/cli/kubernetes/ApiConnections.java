package dev.allocsync.cli.kubernetes;

import io.fabric8.kubernetes.client.okhttp.OkHttpClientFactory;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import okhttp3.ConnectionPool;
import okhttp3.OkHttpClient;
import okhttp3.Protocol;

/**
 * The connections to the API server. One that is silent is closed, since a machine that dies closes nothing. They are
 * OkHttp's, because the JDK's client sends no pings and waits for ever for the rest of an answer.
 */
final class ApiConnections extends OkHttpClientFactory {
    /** A watch or a script is rightly silent, so it is pinged, and ends if a ping is unanswered when the next is due. */
    private static final Duration PING = Duration.ofSeconds(5);

    /** It bounds a silence and not a request, so a long list may take its time. */
    private static final Duration SILENT_REQUEST = Duration.ofSeconds(10);

    /** Shorter than a request's timeout, so a retry never gets a connection that died with the first. */
    private static final Duration UNUSED = Duration.ofSeconds(4);

    private static final int MAX_UNUSED = 32;

    @Override
    protected void additionalConfig(OkHttpClient.Builder builder) {
        // With HTTP/2, requests share a connection, which outlives the timeout of each.
        builder.protocols(List.of(Protocol.HTTP_1_1))
                .pingInterval(PING)
                .readTimeout(SILENT_REQUEST)
                .writeTimeout(SILENT_REQUEST)
                .connectionPool(new ConnectionPool(MAX_UNUSED, UNUSED.toMillis(), TimeUnit.MILLISECONDS))
                // Fabric8 retries, where the caller allows it.
                .retryOnConnectionFailure(false);
    }
}
