package dev.allocsync.consul;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ListedInstanceTest {
    @Test
    void theWholeCatalogHasNoPeersInstancesAndGivesEachItsDefaultPort() throws ConsulFailure, IOException {
        Set<String> names = IntStream.range(0, 30).mapToObj(i -> "web-" + i).collect(toSet());
        try (StubServer consul = new StubServer();
                ConsulClient client = StubServer.clientOf(Map.of(), consul)) {
            consul.answer("/internal/ui/nodes", 200, """
                    [{"Node": "here", "Services": [{"ID": "a", "Service": "web-0", "Port": 0,
                       "Ports": [{"Name": "admin", "Port": 9}, {"Name": "http", "Port": 8080, "Default": true}]}]},
                     {"Node": "there", "PeerName": "west", "Services": [{"ID": "b", "Service": "web-0", "Port": 80}]}]
                    """);

            assertThat(ListedInstance.read(client, names)).singleElement().satisfies(instance -> {
                assertThat(instance.entry().location()).isEqualTo("here");
                assertThat(instance.entry().definition().port()).isEqualTo(8080);
            });
        }
    }
}
