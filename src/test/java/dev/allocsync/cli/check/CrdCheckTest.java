package dev.allocsync.cli.check;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.allocsync.cli.files.Document;
import org.junit.jupiter.api.Test;

class CrdCheckTest {
    @Test
    void aFieldThatAnOlderCrdLacksIsNamedByItsPath() {
        JsonNode ours = Document.resource(CrdCheck.class, "/consulworkloads.allocsync.dev.yaml")
                .at("/spec/versions/0/schema/openAPIV3Schema");
        JsonNode older = ours.deepCopy();
        older.withObject("/properties/spec/properties/services/items/properties")
                .remove("weights");

        assertThat(CrdCheck.lacking("", ours, older)).containsExactly("spec.services[].weights");
        assertThat(CrdCheck.lacking("", older, ours)).isEmpty();
    }
}
