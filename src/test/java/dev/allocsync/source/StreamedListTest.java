package dev.allocsync.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fabric8.kubernetes.api.model.ListMeta;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class StreamedListTest {
    private static final String LIST = """
            {"kind": "PodList", "metadata": {"resourceVersion": "7", "continue": "next"},
             "items": [{"metadata": {"name": "a"}}, {"metadata": {"name": "b"}}], "later": {"items": [1]}}""";

    private final List<String> names = new ArrayList<>();

    @Test
    void givesEachItemAndWhereToGoOn() throws IOException {
        ListMeta metadata = decode(LIST);

        assertThat(names).containsExactly("a", "b");
        assertThat(metadata.getResourceVersion()).isEqualTo("7");
        assertThat(metadata.getContinue()).isEqualTo("next");
    }

    @Test
    void aListThatIsCutShortAnywhereIsAFailureAndNotAShorterList() {
        for (int length = 0; length < LIST.length(); length++) {
            String start = LIST.substring(0, length);

            assertThatThrownBy(() -> decode(start), "%s", start).isInstanceOf(IOException.class);
        }
    }

    private ListMeta decode(String json) throws IOException {
        return StreamedList.decode(
                new ByteArrayInputStream(json.getBytes(UTF_8)),
                Pod.class,
                pod -> names.add(pod.getMetadata().getName()));
    }
}
