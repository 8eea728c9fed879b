package dev.allocsync.source;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.api.model.WatchEvent;
import org.junit.jupiter.api.Test;

class ApiJsonTest {
    @Test
    void aWatchUnderstandsThatItsVersionIsTooOld() {
        WatchEvent event = ApiJson.SERIALIZATION.unmarshal("""
                {"type": "ERROR", "object": {"kind": "Status", "apiVersion": "v1", "reason": "Expired", "code": 410}}
                """, WatchEvent.class);

        assertThat(event.getObject())
                .isInstanceOfSatisfying(
                        Status.class, status -> assertThat(status.getCode()).isEqualTo(410));
    }

    @Test
    void managedFieldsAreNotKept() {
        ObjectMeta metadata = ApiJson.SERIALIZATION.unmarshal("""
                {"name": "web", "managedFields": [{"manager": "kubectl"}]}
                """, ObjectMeta.class);

        assertThat(metadata).isEqualTo(new ObjectMetaBuilder().withName("web").build());
    }
}
