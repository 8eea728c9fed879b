package dev.allocsync.controller.reconcile;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.consul.Access;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Install;
import dev.allocsync.model.Policy;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Specs;
import dev.allocsync.source.AllocationSource;
import dev.allocsync.source.ApiJson;
import dev.allocsync.sync.Declaration;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Each workload is named {@code web}, and has one allocation, named {@code pay}. */
class NameOwnersTest {
    private static final String PAY = "{name: pay}";
    private static final String SHARED = "{name: pay, shared: true}";

    private final List<ConsulWorkload> all = new ArrayList<>();
    private final List<WorkloadKey> woken = new ArrayList<>();
    private Declarations declarations = start(Policy.NONE);

    @Test
    void aNameIsTheFirstNamespacesInAnyCaseAndThroughAnyVariableUntilItGoes() throws Exception {
        assertThat(declare(workload("prod", PAY)).instances()).hasSize(1);
        ConsulWorkload neighbour = workload("prod", PAY);
        neighbour.getMetadata().setName("neighbour");
        assertThat(declare(neighbour).instances()).hasSize(1);
        declarations.forget(WorkloadKey.of(neighbour));
        ConsulWorkload staging = workload("staging", "{name: PAY}");

        for (ConsulWorkload other :
                List.of(staging, workload("dev", SHARED), workload("qa", "{name: $(allocation.name)}"))) {
            assertRefused(other, "prod/web");
        }

        declarations.forget(new WorkloadKey("prod", "web"));
        assertThat(woken).contains(WorkloadKey.of(staging));
        assertThat(declare(staging).instances()).hasSize(1);
        assertRefused(workload("prod", PAY), "staging/web");
    }

    @Test
    void thoseThatAllSaySoShareItWithoutANotice() throws Exception {
        declare(workload("a", SHARED));

        Desired second = declare(workload("b", SHARED));

        assertThat(second.instances()).hasSize(1);
        assertThat(second.notices()).isEmpty();
        assertRefused(workload("c", PAY), "a/web");
    }

    @Test
    void aRenameToAnothersNameKeepsTheOldOne() throws Exception {
        declare(workload("prod", PAY));
        declare(workload("staging", "{name: own}"));
        ConsulWorkload renamed = workload("staging", PAY);
        renamed.getMetadata().setGeneration(2L);

        Desired desired = declare(renamed);

        assertThat(desired.problems()).map(Problem::reason).containsExactly(Reason.CONFLICT);
        assertThat(desired.instances()).map(one -> one.definition().name()).containsExactly("own");
    }

    @Test
    void anOwnerWithoutInstancesKeepsItsNameAcrossARestart() throws Exception {
        ConsulWorkload prod = workload("prod", PAY);
        ConsulWorkload staging = workload("staging", PAY);
        for (ConsulWorkload workload : List.of(prod, staging)) {
            declare(workload);
            store(workload, 0, declarations.appliedOf(workload).orElseThrow());
        }

        declarations = start(Policy.NONE);

        assertRefused(staging, "prod/web");
        assertThat(declare(prod).instances()).hasSize(1);
    }

    @Test
    void atAnUpgradeTheEntriesDecideAndATieIsSharedWithANotice() throws Exception {
        ConsulWorkload idle = store(workload("idle", PAY), 0, null);
        ConsulWorkload blue = store(workload("blue", PAY), 1, null);
        store(workload("green", PAY), 1, null);

        assertRefused(idle, "blue/web");
        Desired desired = declare(blue);
        assertThat(desired.instances()).hasSize(1);
        assertThat(desired.notices()).singleElement().asString().contains("also registered by the workload green/web");

        all.forEach(one -> store(one, 0, null));
        declarations = start(Policy.NONE);
        assertThat(declare(idle).instances()).hasSize(1);
    }

    @Test
    void entriesWithoutAWorkloadHoldTheirNameUntilTheyGo() throws Exception {
        ConsulWorkload staging = workload("staging", PAY);
        declarations.owners().foundUndeclared(Map.of(new WorkloadKey("prod", "web"), Set.of("Pay")));
        assertRefused(staging, "prod/web");

        declarations.owners().foundUndeclared(Map.of());

        assertThat(woken).containsExactly(WorkloadKey.of(staging));
        assertThat(declare(staging).instances()).hasSize(1);
    }

    @Test
    void aListDecidesInPlaceOfWhoCameFirstAndAWithdrawnNameIsStillFollowed() throws Exception {
        ConsulWorkload former = store(workload("former", PAY), 1, null);
        declarations = start(new Policy(List.of(), Map.of(), Map.of("a", List.of("pay"), "b", List.of("pay")), ""));

        for (String namespace : List.of("a", "b")) {
            Desired allowed = declare(workload(namespace, PAY));
            assertThat(allowed.instances()).hasSize(1);
            assertThat(allowed.allProblems()).isEmpty();
            assertThat(allowed.notices()).isEmpty();
        }
        Desired withdrawn = declare(former);
        assertThat(withdrawn.instances()).hasSize(1);
        assertThat(withdrawn.problems()).map(Problem::reason).containsExactly(Reason.NAME_NOT_ALLOWED);
        assertThat(declare(workload("new", PAY)).instances()).isEmpty();
    }

    private void assertRefused(ConsulWorkload workload, String owner) throws AllocationsUnknown {
        Desired desired = declare(workload);
        assertThat(desired.instances()).isEmpty();
        assertThat(desired.allocations()).allMatch(one -> one.held());
        assertThat(desired.allProblems()).singleElement().satisfies(problem -> {
            assertThat(problem.reason()).isEqualTo(Reason.CONFLICT);
            assertThat(problem.message()).contains("services[0].name", "belongs to the workload " + owner);
        });
    }

    private Desired declare(ConsulWorkload workload) throws AllocationsUnknown {
        Declaration declaration =
                declarations.of(workload, Optional.empty(), Access.OPERATOR, List.of(), Optional.empty());
        assertThat(declaration.complete()).as("whether it was resolved anew").isTrue();
        return declaration.desired();
    }

    private Declarations start(Policy policy) {
        return new Declarations(
                new Install("c1", Specs.INSTALL.checkTargets(), Set.of(), policy),
                (key, spec, variables) -> whole -> AllocationSource.Found.all(Allocation.listedIn(spec), null),
                Integer.MAX_VALUE,
                all::stream,
                woken::add);
    }

    /** Gives it the status that a former leader has left. */
    private ConsulWorkload store(ConsulWorkload workload, int instances, WorkloadStatus.Applied applied) {
        String json = """
                {"observedGeneration": 1, "instances": %d, "services": [{"name": "pay", "instances": %d}], "applied": %s}""".formatted(instances, instances, ApiJson.SERIALIZATION.asJson(applied));
        workload.setStatus(ApiJson.SERIALIZATION.unmarshal(json, WorkloadStatus.class));
        if (all.stream().noneMatch(one -> WorkloadKey.of(one).equals(WorkloadKey.of(workload)))) {
            all.add(workload);
        }
        return workload;
    }

    private static ConsulWorkload workload(String namespace, String service) {
        ConsulWorkload workload = new ConsulWorkload();
        workload.setMetadata(new ObjectMetaBuilder()
                .withNamespace(namespace)
                .withName("web")
                .withUid(namespace)
                .withGeneration(1L)
                .build());
        workload.setSpec(ApiJson.SERIALIZATION.unmarshal(
                "allocations: [{name: pay, address: 127.0.0.1}]\nservices: [" + service + "]", WorkloadSpec.class));
        return workload;
    }
}
