package dev.allocsync.controller.reconcile;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Maps;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.consul.Access;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Install;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Variables;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.resolve.Specs;
import dev.allocsync.source.AllocationSource;
import dev.allocsync.source.Caches;
import dev.allocsync.sync.Declaration;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class DeclarationsTest {
    private static final Install INSTALL = Install.of("c1", Specs.INSTALL.checkTargets(), Set.of(Feature.RESTART));
    private static final KubernetesSerialization YAML = new KubernetesSerialization();
    private static final long MIB = 1024 * 1024;

    /** What the JVM reports with the chart's flags and a limit of 1 GiB. */
    private static final long HEAP_OF_1_GIB = 594 * MIB;

    private static final String WEB = "labels: {app: web}";
    private static final String PODS = "podSelector: {matchLabels: {app: web}}\n";

    /** Each allocation takes 1,600 probes a second, so three are the limit. */
    private static final String THREE_AT_MOST = PODS
            + "services: [%s]"
                    .formatted(times(
                            10,
                            i -> "{name: s%d, port: 1, checks: [%s]}"
                                    .formatted(i, times(16, j -> "{type: tcp, interval: 100ms}"))));

    private final Caches caches = new Caches();
    private final List<ConsulWorkload> atStart = new ArrayList<>();

    /** Each takes the place of one answer of a source, whose changes are then lost. */
    private final Queue<Supplier<AllocationSource.Found>> faults = new ArrayDeque<>();

    private Declarations declarations = withHeap(HEAP_OF_1_GIB);

    static IntStream seeds() {
        return IntStream.range(0, 30);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void deltasFoldedTogetherEqualAFreshResolve(int seed) throws Exception {
        Random random = new Random(seed);
        String source = List.of(
                        PODS + "canarySelector: {matchLabels: {track: canary}}\n",
                        "serviceRef: {name: web}\n",
                        "serviceRef: {name: web, expose: %s}\n".formatted(seed % 2 == 0 ? "nodePort" : "clusterIP"))
                .get(seed % 3);
        ConsulWorkload workload = workload("web", source + """
                services:
                  - {name: web, port: 1, tags: [$(node.label.rack), $(pod.label.track), $(annotation.allocsync.dev/allow)],
                     canaryTags: [new], checks: [{type: tcp, checkRestart: {limit: 2}}]}
                  - {name: "v$(label.version)", port: 2}
                """);
        Map<String, Resolved> folded = new HashMap<>();
        for (int step = 0; step < 60; step++) {
            for (int changes = random.nextInt(4); changes > 0; changes--) {
                if (seed % 3 == 0 || random.nextInt(3) == 0) {
                    changeAPod(random, seed % 3 == 0);
                } else {
                    changeTheService(random);
                }
            }
            boolean interrupted = random.nextInt(12) == 0;
            if (interrupted) {
                faults.add(
                        random.nextBoolean()
                                ? () -> AllocationSource.Found.unknown(new Problem(Reason.PERMISSION_DENIED, "no"))
                                : () -> {
                                    throw new IllegalStateException();
                                });
                assertThatThrownBy(() -> declare(workload))
                        .isInstanceOfAny(AllocationsUnknown.class, IllegalStateException.class);
            }

            Declaration next = declare(workload);

            assertThat(next.complete()).isEqualTo(step == 0 || interrupted);
            if (next.complete()) {
                folded.clear();
            }
            next.gone().forEach(name -> assertThat(folded.remove(name)).isNotNull());
            byName(next.desired())
                    .forEach((name, resolved) ->
                            assertThat(folded.put(name, resolved)).isNotEqualTo(resolved));
            Desired fresh = freshlyResolved(workload.getSpec());
            assertThat(folded).as("step %d", step).isEqualTo(byName(fresh));
            assertThat(next.desired().problems()).isEqualTo(fresh.problems());
            assertThat(next.desired().notices()).isEqualTo(fresh.notices());
        }
    }

    @Test
    void aPodEventDeclaresThatPodAlone() throws Exception {
        IntStream.range(0, 50).forEach(i -> caches.pod("p" + i, WEB, "127.0.0.1", true, false));
        ConsulWorkload web = workload("web", PODS + "services: [{name: web, port: 1}]");
        assertThat(declare(web).desired().allocations()).hasSize(50);

        caches.pod("p7", WEB, "127.0.0.1", false, false);
        caches.removePod("p8");
        Declaration delta = declare(web);

        assertThat(byName(delta.desired())).containsOnlyKeys("p7");
        assertThat(delta.gone()).containsExactly("p8");
        assertThat(declare(web).desired()).isEqualTo(Desired.NOTHING);
    }

    @Test
    void namesakesAreOneHeldAllocationThatMayBeAtEitherAddress() throws Exception {
        Desired desired = declare(workload("web", """
                allocations: [{name: a, address: 127.0.0.1}, {name: a, address: 127.0.0.2}]
                services: [{name: web}]
                """)).desired();

        assertThat(desired.allocations()).singleElement().satisfies(resolved -> {
            assertThat(resolved.held()).isTrue();
            assertThat(resolved.problems())
                    .map(problem -> problem.message().substring(0, 19))
                    .containsExactly("allocations[0].name", "allocations[1].name");
            assertThat(List.of("127.0.0.1", "127.0.0.2", "127.0.0.3"))
                    .map(resolved::mayBeAt)
                    .containsExactly(true, true, false);
        });
    }

    @Test
    void pastALimitOnlyTheNewPodWaitsAndOnlyUntilThereIsRoom() throws Exception {
        IntStream.range(0, 3).forEach(i -> caches.pod("old" + i, WEB, "127.0.0.1", true, false));
        ConsulWorkload web = workload("web", THREE_AT_MOST);
        assertThat(declare(web).desired().allProblems()).isEmpty();

        caches.pod("new", WEB, "127.0.0.2", true, false);
        caches.pod("old0", WEB, "127.0.0.1", false, false);
        Desired over = declare(web).desired();
        assertThat(Maps.transformValues(byName(over), Resolved::held)).isEqualTo(Map.of("new", true, "old0", false));
        assertThat(over.problems()).singleElement().asString().contains("5,000 probes a second, so 1 must wait");

        caches.removePod("old1");
        Desired within = declare(web).desired();
        assertThat(Maps.transformValues(byName(within), Resolved::held)).isEqualTo(Map.of("new", false));
        assertThat(within.problems()).isEmpty();
    }

    @Test
    void aGatedRolloutAtTheLimitGetsThrough() throws Exception {
        IntStream.range(0, 3).forEach(i -> caches.pod("old" + i, WEB, "127.0.0.1", true, false));
        ConsulWorkload web = workload("web", THREE_AT_MOST);
        declare(web);

        for (int i = 0; i < 3; i++) {
            for (boolean awaitsGate : List.of(true, false)) {
                caches.pod("new" + i, WEB, "127.0.0.2", true, awaitsGate);
                Desired surged = declare(web).desired();
                assertThat(surged.instances()).hasSize(10);
                assertThat(surged.allProblems()).isEmpty();
            }
            caches.removePod("old" + i);
        }
    }

    @Test
    void whatCannotFitIsHeldAndNamesALimitThatIsEnough() throws Exception {
        ConsulWorkload huge = listed("huge", 1000, 20, 16);

        Desired desired = declare(huge).desired();

        assertThat(desired.allocations())
                .hasSize(1000)
                .allMatch(one -> one.held() && one.instances().isEmpty());
        assertThat(desired.problems())
                .singleElement()
                .asString()
                .contains("20000 instances with 320000 checks", "resources.limits.memory to 1280Mi");
        assertThat(new HeapBudget(HEAP_OF_1_GIB * 1280 / 1024, Map::of, key -> {})
                        .claim(Specs.KEY, new Footprint(20_000, 320_000, 96), Footprint.NONE))
                .isEmpty();
    }

    @Test
    void theSizesThatArePromisedFitInOneGibibyte() {
        HeapBudget budget = new HeapBudget(HEAP_OF_1_GIB, Map::of, key -> {});

        assertThat(budget.claim(Specs.KEY, new Footprint(100_000, 100_000, 500), Footprint.NONE))
                .isEmpty();
        assertThat(budget.claim(Specs.KEY, new Footprint(50_000, 2 * 50_000, 500), Footprint.NONE))
                .isEmpty();
    }

    @Test
    void aRefusedWorkloadGetsItsTurnWhenAnotherGoes() throws Exception {
        declarations = withRoomFor(150);
        ConsulWorkload second = listed("second", 100, 1, 0);
        assertThat(declare(listed("first", 100, 1, 0)).desired().instances()).hasSize(100);
        assertThat(declare(second).desired().instances()).isEmpty();
        assertThat(caches.woken).isEmpty();

        declarations.forget(new WorkloadKey("shop", "first"));

        assertThat(caches.woken).containsExactly(WorkloadKey.of(second));
        Desired desired = declare(second).desired();
        assertThat(desired.instances()).hasSize(100);
        assertThat(desired.problems()).isEmpty();
    }

    @Test
    void textCountsAlsoAfterARestartAndWhileAnEditIsRefused() throws Exception {
        declarations = withHeap(HEAP_OF_1_GIB / 2);
        List<ConsulWorkload> eight =
                IntStream.range(0, 8).mapToObj(i -> withMeta("large" + i, 1)).toList();
        ConsulWorkload ninth = withMeta("ninth", 1);
        for (ConsulWorkload workload : eight) {
            assertThat(declare(workload).desired().problems()).isEmpty();
        }
        assertThat(declare(ninth).desired().problems())
                .singleElement()
                .asString()
                .contains("28 kB of text each");

        eight.forEach(workload -> registered(workload, 1000, 1, 0));
        declarations = withHeap(HEAP_OF_1_GIB / 2);
        assertThat(declare(ninth).desired().instances()).isEmpty();
        assertThat(declare(eight.get(0)).desired().instances()).hasSize(1000);

        ConsulWorkload doubled = registered(withMeta("large0", 2), 1000, 1, 0);
        doubled.getMetadata().setGeneration(2L);
        assertThat(declare(doubled).desired().problems())
                .singleElement()
                .asString()
                .contains("2000 instances");
        assertThat(declare(ninth).desired().instances()).isEmpty();
    }

    @Test
    void theValuesOfVariablesAndSpecsWithoutInstancesLeaveLessRoom() throws Exception {
        String large = "x".repeat(40_000);
        IntStream.range(0, 5)
                .forEach(i -> caches.pod("p" + i, WEB + ", annotations: {a: " + large + "}", "127.0.0.1", true, false));
        for (String spec : List.of(
                PODS + "services: [{name: web, tags: [$(annotation.a)]}]",
                "services: [{name: web, tags: [" + large + "]}]")) {
            declarations = withRoomFor(150);
            declare(workload("first", spec));

            assertThat(declare(listed("second", 100, 1, 0)).desired().instances())
                    .isEmpty();
        }
    }

    @Test
    void afterARestartTheRoomIsKeptForWhatIsRegistered() throws Exception {
        declarations = withRoomFor(150);
        ConsulWorkload registered = registered(listed("registered", 100, 1, 0), 100, 1, 0);

        assertThat(declare(listed("refused", 100, 1, 0)).desired().instances()).isEmpty();
        assertThat(declare(registered).desired().instances()).hasSize(100);
    }

    @Test
    void anInstallThatAlreadyHoldsMoreThanTheBudgetGoesOnAndCanSurge() throws Exception {
        declarations = withRoomFor(10);
        ConsulWorkload first = registered(listed("first", 100, 1, 0), 100, 1, 0);
        ConsulWorkload surging = registered(listed("surging", 125, 1, 0), 100, 1, 0);

        assertThat(declare(first).desired().instances()).hasSize(100);
        assertThat(declare(surging).desired().instances()).hasSize(125);
        assertThat(declare(listed("new", 100, 1, 0)).desired().instances()).isEmpty();
    }

    @Test
    void afterARestartAsManyPodsGoOnAsWereRegistered() throws Exception {
        declarations = withRoomFor(10);
        IntStream.range(0, 20).forEach(i -> caches.pod("p" + i, WEB, "127.0.0.1", true, false));

        Desired desired = declare(registered(workload("web", PODS + "services: [{name: s0}]"), 5, 1, 5))
                .desired();

        assertThat(desired.instances()).hasSize(5);
        assertThat(desired.problems()).singleElement().asString().contains("20 instances");
    }

    @Test
    void aDeletionNamesTheServicesForWhichTheStatusHadNoRoom() throws Exception {
        String spec =
                "allocations: [{name: not-a-name-}, %s]\nservices: [{name: $(allocation.name)}, {name: fixed}, {name: -bad}]"
                        .formatted(times(70, i -> "{name: s" + i + ", address: 127.0.0.1}"));
        ConsulWorkload web = registered(workload("web", spec), 1, 64, 0);
        web.getMetadata().setDeletionTimestamp("2026-01-01T00:00:00Z");

        assertThat(declare(web).registeredNames()).hasSize(71).contains("s69", "fixed");
    }

    @Test
    void aDeletionNeedsNeitherItsSourceNorARightToWhatWasNeverRegistered() throws Exception {
        ConsulWorkload many = registered(workload("many", PODS + "services: [{name: fixed}]"), 1, 64, 0);
        ConsulWorkload few = registered(workload("few", PODS + "services: [{name: s0}, {name: denied}]"), 1, 1, 0);
        List.of(many, few).forEach(one -> one.getMetadata().setDeletionTimestamp("2026-01-01T00:00:00Z"));
        faults.add(() -> AllocationSource.Found.unknown(new Problem(Reason.PERMISSION_DENIED, "no")));

        assertThat(declare(many).registeredNames()).hasSize(65).contains("fixed");
        assertThat(declare(few).registeredNames()).containsExactly("s0");
    }

    /** @param mayGo false behind a Service, whose endpoint remembers a Pod that is gone */
    private void changeAPod(Random random, boolean mayGo) {
        if (random.nextInt(8) == 0) {
            caches.apply("apiVersion: v1\nkind: Node\nmetadata: {name: n0, labels: {rack: %s}}"
                    .formatted(pick(random, "a", "b")));
            return;
        }
        String name = "p" + random.nextInt(6);
        if (mayGo && random.nextInt(4) == 0) {
            caches.removePod(name);
            return;
        }
        String metadata = "labels: {app: %s, track: %s, version: '%s'}, annotations: {allocsync.dev/allow: %s, %s}"
                .formatted(
                        pick(random, "web", "web", "other"),
                        pick(random, "canary", "stable"),
                        pick(random, "1", "2", "1.4", "1."),
                        pick(random, "restart", "exec"),
                        pick(
                                random,
                                "a: b",
                                "allocsync.dev/maintenance: why",
                                "allocsync.dev/weight: '3'",
                                "allocsync.dev/weight: x"));
        caches.pod(
                name, metadata, pick(random, "", "127.0.0.1", "127.0.0.2"), random.nextBoolean(), random.nextBoolean());
    }

    private void changeTheService(Random random) {
        String slice = "s" + random.nextInt(3);
        switch (random.nextInt(14)) {
            case 0 -> caches.removeService();
            case 1, 2, 3 ->
                caches.service("{clusterIP: %s, ports: [{port: 80, nodePort: %s}]}"
                        .formatted(
                                pick(random, "None", "127.0.0.1", "127.0.0.9"), pick(random, "0", "30000", "30001")));
            case 4 -> caches.removeSlice(slice);
            case 5, 6 -> caches.node(pick(random, "n0", "n1"), pick(random, "127.0.0.5", "127.0.0.6"));
            default ->
                caches.slice(
                        slice,
                        pick(random, "web", "web", "web", "other"),
                        "addressType: IPv4\nports: [{port: %d}]\nendpoints: [%s]"
                                .formatted(
                                        80 + random.nextInt(2),
                                        times(
                                                random.nextInt(4),
                                                i ->
                                                        "{addresses: [127.0.0.%d], targetRef: {kind: Pod, name: '%s'}, nodeName: n%d, conditions: {ready: %b}}"
                                                                .formatted(
                                                                        1 + random.nextInt(3),
                                                                        pick(random, "", "p0", "p1"),
                                                                        random.nextInt(2),
                                                                        random.nextBoolean()))));
        }
    }

    private Desired freshlyResolved(WorkloadSpec spec) {
        Resolver resolver = new Resolver(INSTALL, Specs.KEY, spec);
        try (AllocationSource source = caches.sources.open(Specs.KEY, spec, resolver.variables())) {
            return source.read(true).resolveWith(resolver);
        }
    }

    private Declaration declare(ConsulWorkload workload) throws AllocationsUnknown {
        return declarations.of(workload, Optional.empty(), Access.OPERATOR, List.of(), Optional.empty());
    }

    private Declarations withRoomFor(int instances) {
        return withHeap(HeapBudget.BYTES_WHEN_EMPTY + new Footprint(instances, 0, 500).bytes());
    }

    private Declarations withHeap(long heap) {
        return new Declarations(INSTALL, this::open, heap, atStart::stream, caches.woken::add);
    }

    private AllocationSource open(WorkloadKey key, WorkloadSpec spec, Variables variables) {
        AllocationSource real = caches.sources.open(key, spec, variables);
        return all -> {
            AllocationSource.Found found = real.read(all);
            return faults.isEmpty() ? found : faults.remove().get();
        };
    }

    private ConsulWorkload registered(ConsulWorkload workload, int allocations, int services, int checks) {
        List<WorkloadStatus.ServiceCounts> counts = IntStream.range(0, services)
                .mapToObj(i -> new WorkloadStatus.ServiceCounts("s" + i, allocations, allocations, 0, 0))
                .toList();
        workload.setStatus(new WorkloadStatus(
                1, List.of(), "", allocations, allocations * services, 0, checks, counts, List.of(), List.of(), null));
        atStart.add(workload);
        return workload;
    }

    private static ConsulWorkload listed(String name, int allocations, int services, int checks) {
        String each = String.join(", ", Collections.nCopies(checks, "{type: tcp, interval: 1h}"));
        return workload(
                name,
                "allocations: [%s]\nservices: [%s]"
                        .formatted(
                                times(allocations, i -> "{name: a" + i + ", address: 127.0.0.1}"),
                                times(services, i -> "{name: s" + i + ", port: 1, checks: [" + each + "]}")));
    }

    private static ConsulWorkload withMeta(String name, int services) {
        String meta = times(56, i -> "k" + i + ": " + "v".repeat(500));
        return workload(
                name,
                "allocations: [%s]\nservices: [%s]"
                        .formatted(
                                times(1000, i -> "{name: a" + i + ", address: 127.0.0.1}"),
                                times(services, i -> "{name: " + name + i + ", meta: {" + meta + "}}")));
    }

    private static ConsulWorkload workload(String name, String spec) {
        ConsulWorkload workload = new ConsulWorkload();
        workload.setMetadata(new ObjectMetaBuilder()
                .withNamespace("shop")
                .withName(name)
                .withUid(name)
                .withGeneration(1L)
                .build());
        workload.setSpec(YAML.unmarshal(spec, WorkloadSpec.class));
        return workload;
    }

    /** It throws if a name appears twice. */
    private static Map<String, Resolved> byName(Desired desired) {
        return Maps.uniqueIndex(
                desired.allocations(), resolved -> resolved.allocation().name());
    }

    private static String times(int count, IntFunction<String> item) {
        return IntStream.range(0, count).mapToObj(item).collect(joining(", "));
    }

    private static String pick(Random random, String... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
