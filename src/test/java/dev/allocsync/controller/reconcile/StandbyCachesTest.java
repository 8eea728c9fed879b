package dev.allocsync.controller.reconcile;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Source;
import dev.allocsync.model.Variables;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Specs;
import dev.allocsync.source.AllocationSource;
import dev.allocsync.source.StoredSpec;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class StandbyCachesTest {
    private static final WorkloadSpec PODS = spec("podSelector: {matchLabels: {app: web}}");
    private static final WorkloadSpec SERVICE = spec("serviceRef: {name: web}");

    private final List<ConsulWorkload> workloads = new ArrayList<>();
    private final List<String> calls = new ArrayList<>();
    private final StandbyCaches caches = new StandbyCaches(Specs.INSTALL, this::open, workloads::stream);
    private boolean isListed;

    /** Each opening of a source that names annotations has its namespace listed again. */
    @Test
    void aSourceIsOpenedOnceAndStaysOpenUntilItsWorkloadGoes() {
        workloads.add(workload(PODS, PODS));

        caches.fill();
        isListed = true;
        caches.fill();
        caches.fill();
        workloads.clear();
        caches.fill();

        assertThat(calls)
                .containsExactly(
                        "open podSelector",
                        "all podSelector",
                        "all podSelector",
                        "changes podSelector",
                        "close podSelector");
    }

    @Test
    void whileAnEditIsHeldTheAppliedSpecsSourceIsReadToo() {
        workloads.add(workload(PODS, SERVICE));
        caches.fill();
        assertThat(calls).containsExactly("open podSelector", "open serviceRef", "all podSelector", "all serviceRef");
        calls.clear();

        workloads.set(0, workload(PODS, PODS));
        caches.fill();

        assertThat(calls)
                .containsExactly("open podSelector", "all podSelector", "close podSelector", "close serviceRef");
    }

    private AllocationSource open(WorkloadKey key, WorkloadSpec spec, Variables variables) {
        String field = Source.of(spec).field();
        calls.add("open " + field);
        return new AllocationSource() {
            @Override
            public Found read(boolean all) {
                calls.add((all ? "all " : "changes ") + field);
                return isListed ? Found.unchanged(null) : Found.unknown(new Problem(Reason.PROGRESSING, "listing"));
            }

            @Override
            public void close() {
                calls.add("close " + field);
            }
        };
    }

    private static ConsulWorkload workload(WorkloadSpec spec, WorkloadSpec applied) {
        ConsulWorkload workload = new ConsulWorkload();
        workload.setMetadata(new ObjectMetaBuilder()
                .withNamespace("shop")
                .withName("web")
                .withUid("u")
                .withGeneration(2L)
                .build());
        workload.setSpec(spec);
        WorkloadStatus.Applied stored =
                new WorkloadStatus.Applied(StoredSpec.encode(applied), 0, Map.of(), "", List.of());
        workload.setStatus(new WorkloadStatus(2, List.of(), "", 0, 0, 0, 0, List.of(), List.of(), List.of(), stored));
        return workload;
    }

    private static WorkloadSpec spec(String source) {
        return new KubernetesSerialization().unmarshal(source + "\nservices: [{name: web}]", WorkloadSpec.class);
    }
}
