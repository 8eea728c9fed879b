package dev.allocsync.consul.agent;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.allocsync.consul.Json;
import dev.allocsync.model.Check;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.resolve.Specs;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.ByteArrayInputStream;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AgentCheckJsonTest {
    private static final KubernetesSerialization YAML = new KubernetesSerialization();

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            type: tcp                                        | TCP: "127.0.0.1:1"
            type: http, protocol: https, tlsSkipVerify: true | HTTP: "https://127.0.0.1:1/", Method: GET, TLSSkipVerify: true
            type: grpc, grpcService: s, grpcUseTLS: true     | GRPC: "127.0.0.1:1/s", GRPCUseTLS: true
            """)
    void anAgentGetsTheFieldsOfTheChecksTypeAndNoOthers(String spec, String fields) {
        Check check = Specs.only(Specs.service("{name: web, port: 1, checks: [{" + spec + "}]}"))
                .checks()
                .get(0);

        byte[] json = Json.write(AgentCheckJson.of(Entry.CheckState.of(check, Health.PASSING, ""), check.probe()));

        ObjectNode sent = YAML.unmarshal(new ByteArrayInputStream(json), ObjectNode.class);
        sent.remove(List.of("CheckID", "Name", "Status", "Interval", "Timeout"));
        assertThat(sent)
                .isEqualTo(
                        YAML.unmarshal("sent: {" + fields + "}", JsonNode.class).get("sent"));
    }
}
