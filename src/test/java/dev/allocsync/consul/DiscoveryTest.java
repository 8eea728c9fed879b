package dev.allocsync.consul;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.allocsync.model.Upstream;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DiscoveryTest {
    private static final Upstream.Query QUERY = new Upstream.Query("db", "", "");
    private static final String RULE = "service \"db\" { policy = \"read\" }";

    @AutoClose
    private final StubServer consul = new StubServer();

    @AutoClose
    private final ConsulClient client = StubServer.clientOf(Map.of(), consul);

    private final Discovery discovery = new Discovery(client);

    @Test
    void anAnswerThatAclsHaveEmptiedIsADenialAndNoAbsence() {
        consul.answer("/health/service/db", 200, "[]", Map.of("X-Consul-Results-Filtered-By-ACLs", "true"));
        assertThatThrownBy(() -> discovery.read(QUERY)).hasMessageContaining(RULE);

        consul.answer("/health/service/db", 200, "[]");
        consul.answer("/config/service-defaults/db", 403, "Permission denied");
        assertThatThrownBy(() -> discovery.read(QUERY)).hasMessageContaining(RULE);
    }

    @Test
    void theRightsAreAskedOnceEachTimeThatAServiceBecomesEmpty() throws ConsulFailure {
        consul.answer("/health/service/db", 200, "[]");
        assertThat(discovery.read(QUERY).addresses()).isEmpty();
        discovery.read(QUERY);
        assertThat(consul.requests).containsOnlyOnce("/v1/config/service-defaults/db");

        consul.answer("/health/service/db", 200, "[{\"Service\": {\"Address\": \"127.0.0.1\", \"Port\": 1}}]");
        discovery.read(QUERY);
        consul.answer("/health/service/db", 200, "[]");
        consul.answer("/config/service-defaults/db", 403, "Permission denied");
        assertThatThrownBy(() -> discovery.read(QUERY)).hasMessageContaining(RULE);
    }

    @Test
    void anInstanceWithSeveralPortsIsReachedOnItsDefault() throws ConsulFailure {
        consul.answer("/health/service/db", 200, """
                [{"Service": {"Address": "127.0.0.1", "Port": 0,
                  "Ports": [{"Name": "metrics", "Port": 9187}, {"Name": "sql", "Port": 5432, "Default": true}]}}]
                """);

        assertThat(discovery.read(QUERY).addresses()).containsExactly(new Discovery.Address("127.0.0.1", 5432));
    }

    @ParameterizedTest
    @CsvSource({
        "passing, warning, 1, false",
        "critical, warning, 2, true",
        "warning, warning, 1 2, true",
        "critical, critical, '', false"
    })
    void instancesInWarningCountOnlyWhileNonePasses(String first, String second, String ports, boolean isFallback)
            throws ConsulFailure {
        String instance = """
                {"Service": {"Address": "127.0.0.1", "Port": %d}, "Checks": [{"Status": "%s"}, {"Status": "passing"}]}""";
        consul.answer(
                "/health/service/db",
                200,
                "[" + instance.formatted(1, first) + "," + instance.formatted(2, second) + "]");

        Discovery.Passing found = discovery.read(QUERY);

        assertThat(found.addresses().stream()
                        .map(one -> "" + one.port())
                        .sorted()
                        .collect(joining(" ")))
                .isEqualTo(ports);
        assertThat(found.isFallback()).isEqualTo(isFallback);
    }
}
