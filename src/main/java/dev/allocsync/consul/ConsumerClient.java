package dev.allocsync.consul;

import com.ecwid.consul.transport.HttpResponse;
import com.ecwid.consul.transport.TransportException;
import com.ecwid.consul.v1.ConsulRawClient;
import com.ecwid.consul.v1.Request;
import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.base.CharMatcher;
import dev.allocsync.model.Text;
import java.io.Closeable;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import org.apache.http.client.config.RequestConfig;
import org.apache.http.impl.client.CloseableHttpClient;
import org.apache.http.impl.client.HttpClients;
import org.apache.http.impl.conn.PoolingHttpClientConnectionManager;

/**
 * Looks services up as an application would, through consul-api. It uses the raw calls, since the typed ones put the
 * token in the URL.
 */
public final class ConsumerClient implements Closeable {
    private final ConsulSettings settings;
    private final CloseableHttpClient http;

    /** An instance's ID is unique on its node. */
    public record Place(String node, String id) {}

    private record Listed(NodeJson node, ServiceJson service) {}

    /** @param settings with the consumer's token */
    public ConsumerClient(ConsulSettings settings, Duration timeout) {
        this.settings = settings;
        int millis = (int) timeout.toMillis();
        http = HttpClients.custom()
                .setConnectionManager(new PoolingHttpClientConnectionManager(Connections.socketsFor(settings)))
                .setDefaultRequestConfig(RequestConfig.custom()
                        .setConnectTimeout(millis)
                        .setSocketTimeout(millis)
                        .build())
                // A redirect would take the token elsewhere.
                .disableRedirectHandling()
                .build();
    }

    public List<Place> instancesOf(String service) throws ConsulFailure {
        Token token = settings.token();
        HttpResponse answer = get(Request.Builder.newBuilder()
                .setEndpoint(settings.tenancy().addTo("/v1/health/service/" + ConsulClient.segment(service)))
                .setToken(token.secret())
                .build());
        if (answer.getStatusCode() != 200) {
            throw ConsulFailure.answered(answer.getStatusCode(), token.redact(answer.getContent()));
        }
        return Json.read(
                        new ConsulClient.Reply(answer.getContent(), 0, true, false),
                        new TypeReference<List<Listed>>() {})
                .orElse(List.of())
                .stream()
                .map(one -> new Place(one.node().node(), one.service().id()))
                .toList();
    }

    private HttpResponse get(Request request) throws ConsulFailure {
        String cause = "";
        for (URI address : settings.addresses()) {
            try {
                return ConsulRawClient.Builder.builder()
                        .setHost(address.getScheme() + "://" + address.getHost())
                        .setPort(Connections.portOf(address))
                        .setPath(CharMatcher.is('/').trimFrom(address.getRawPath()))
                        .setHttpClient(http)
                        .build()
                        .makeGetRequest(request);
            } catch (TransportException failure) {
                cause = settings.token().redact(Text.causeOf(failure));
            }
        }
        throw new ConsulFailure(
                ConsulFailure.Kind.UNREACHABLE, "Consul at " + settings.address() + " does not answer: " + cause);
    }

    @Override
    public void close() throws IOException {
        http.close();
    }
}
