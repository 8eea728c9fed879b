package dev.allocsync.cli.purge;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Marks;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.Namespaces;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class FindingsTest {
    private static final Entry WEB = entry("shop/web");
    private static final Entry LOST = entry("shop/lost");

    @Test
    void whatAppearedAfterTheUserWasAskedIsNotTaken() {
        Findings approved = survey(Selection.Extent.INSTALL, List.of(WEB), "web");

        Findings taken = survey(Selection.Extent.INSTALL, List.of(WEB, entry("shop/late")), "web", "late")
                .within(approved);

        assertThat(taken.entries()).containsExactly(WEB);
        assertThat(taken.finalized()).map(WorkloadKey::of).containsExactly(WEB.workload());
    }

    @Test
    void anOrphanWhoseWorkloadReturnedAfterTheUserWasAskedIsNotTaken() {
        Findings approved = survey(Selection.Extent.ORPHANS, List.of(WEB, LOST));

        Findings taken =
                survey(Selection.Extent.ORPHANS, List.of(WEB, LOST), "web").within(approved);

        assertThat(approved.entries()).containsExactly(LOST, WEB);
        assertThat(taken.entries()).containsExactly(LOST);
        assertThat(taken.finalized()).isEmpty();
    }

    @Test
    void finalizersAreNotLookedForInANamespaceThatMayBeAnotherInstalls() {
        Namespaces watched = new Namespaces(Set.of("shop"));

        assertThat(new Selection("c1", watched, Optional.of("shop"), Selection.Extent.INSTALL).searched())
                .contains(watched);
        assertThat(new Selection("c1", watched, Optional.of("bank"), Selection.Extent.INSTALL).searched())
                .isEmpty();
    }

    private static Findings survey(Selection.Extent extent, List<Entry> inConsul, String... workloads) {
        return Findings.of(
                new Selection("c1", new Namespaces(Set.of("shop")), Optional.empty(), extent),
                inConsul,
                List.of(),
                Stream.of(workloads).map(FindingsTest::workload).toList());
    }

    private static ConsulWorkload workload(String name) {
        ConsulWorkload workload = new ConsulWorkload();
        workload.setMetadata(new ObjectMetaBuilder()
                .withNamespace("shop")
                .withName(name)
                .withFinalizers(ConsulWorkload.FINALIZER)
                .build());
        return workload;
    }

    private static Entry entry(String workload) {
        Map<String, String> marks = Map.of(Marks.CLUSTER, "c1", Marks.WORKLOAD, workload);
        return new Entry(
                Marks.ID_PREFIX + workload,
                new Definition("web", "127.0.0.1", 80, List.of(), marks, false, 1, 1, Map.of()),
                List.of(),
                null,
                true,
                "",
                "",
                0);
    }
}
