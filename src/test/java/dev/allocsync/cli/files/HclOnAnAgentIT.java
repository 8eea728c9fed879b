package dev.allocsync.cli.files;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.allocsync.e2e.rig.Consul;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class HclOnAnAgentIT {
    /** Corners that the samples do not reach. */
    private static final String CORNERS = """
            services {
              name = "corners" port = 1 enable_tag_override = false
              tags = [, "${ "a\\"b" {c} \\n}", "$${d}",, <<A
              not the end: A
               A
            , <<-B
                  more
                less
                B
            , <<-C
                as it is, since the next line is empty

                C
            ]
              meta { true-ish = "1" true-ish = "2" }
              tagged_addresses wan { address = "127.0.0.9" }
            }""";

    @Test
    void aRealAgentReadsTheSame() throws Exception {
        HclSamples samples = new HclSamples(1);
        String text = samples.write(samples.services(200)) + "\n" + CORNERS;

        try (Consul consul = Consul.start(new Consul.Options().hcl(text))) {
            JsonNode registered = consul.get("/v1/agent/services");

            assertThat(HclReader.read(text).tree().get("services"))
                    .hasSize(201)
                    .hasSameSizeAs(registered)
                    .allSatisfy(read -> assertThat(fields(
                                    read,
                                    "/port",
                                    "/enable_tag_override",
                                    "/tags",
                                    "/meta/0",
                                    "/tagged_addresses/0/wan/0/address"))
                            .isEqualTo(fields(
                                    registered.get(read.get("name").asText()),
                                    "/Port",
                                    "/EnableTagOverride",
                                    "/Tags",
                                    "/Meta",
                                    "/TaggedAddresses/wan/Address")));
        }
    }

    private static List<Object> fields(JsonNode service, String... pointers) {
        return Stream.of(pointers)
                .map(service::at)
                .<Object>map(value -> value.isContainerNode() ? value : value.asText())
                .toList();
    }
}
