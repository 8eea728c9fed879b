package dev.allocsync.e2e.rig;

import static org.assertj.core.api.Assertions.assertThat;

import com.ecwid.consul.SingleUrlParameters;
import com.ecwid.consul.UrlParameters;
import com.ecwid.consul.transport.HttpResponse;
import com.ecwid.consul.transport.TransportException;
import com.ecwid.consul.v1.ConsulRawClient;
import com.ecwid.consul.v1.Request;
import com.google.common.net.UrlEscapers;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.util.List;
import org.apache.http.client.HttpClient;
import org.apache.http.client.config.RequestConfig;
import org.apache.http.impl.client.HttpClients;

/**
 * Looks services up as an application would, through consul-api, which shares no code with the operator's client. It uses
 * the raw calls, since the typed ones put the token in the URL and drop weights and tagged addresses.
 */
public final class ConsulConsumer {
    private static final HttpClient POOL = HttpClients.custom()
            .setMaxConnPerRoute(32)
            .setMaxConnTotal(256)
            .setDefaultRequestConfig(RequestConfig.custom()
                    .setSocketTimeout(Math.toIntExact(Waiting.PATIENCE.toMillis()))
                    .build())
            .disableContentCompression()
            .build();

    private final ConsulRawClient client;
    private final String token;

    public ConsulConsumer(String url, String token) {
        URI address = URI.create(url);
        client = new ConsulRawClient(address.getHost(), address.getPort(), POOL);
        this.token = token;
    }

    public List<Instance> instances(String service) {
        return health(service, List.of());
    }

    public List<Instance> passing(String service) {
        return health(service, List.of(new SingleUrlParameters("passing")));
    }

    private List<Instance> health(String service, List<UrlParameters> parameters) {
        HttpResponse response = get(Request.Builder.newBuilder()
                .setEndpoint("/v1/health/service/"
                        + UrlEscapers.urlPathSegmentEscaper().escape(service))
                .addUrlParameters(parameters)
                .setToken(token)
                .build());
        assertThat(response.getStatusCode())
                .as("the health of %s: %s", service, response.getContent())
                .isEqualTo(200);
        return Json.parse(response.getContent())
                .valueStream()
                .map(entry -> Instance.of(entry.at("/Node/Node").asText(), entry.path("Service"), entry.path("Checks")))
                .toList();
    }

    private HttpResponse get(Request request) {
        try {
            return client.makeGetRequest(request);
        } catch (TransportException e) {
            // The kind of failure that a wait takes for "not yet".
            throw new UncheckedIOException(new IOException(e));
        }
    }
}
