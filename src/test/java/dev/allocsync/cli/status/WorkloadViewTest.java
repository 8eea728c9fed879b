package dev.allocsync.cli.status;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Multimaps;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.consul.ListedInstance;
import dev.allocsync.consul.ListedInstance.Check;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Install;
import dev.allocsync.model.MaintenanceCheck;
import dev.allocsync.model.Marks;
import dev.allocsync.model.ReadinessCheck;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.CachedPod;
import dev.allocsync.source.StoredSpec;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class WorkloadViewTest {
    private static final Install INSTALL = Install.of("c1", CheckTargets.DEFAULT, Set.of());
    private static final Instant NOW = Instant.parse("2030-01-01T00:05:00Z");
    private static final String ID = Marks.ID_PREFIX + "web";
    private static final String WORKLOAD = """
            metadata: {namespace: shop, name: web, generation: 1}
            spec:
              allocations: [{name: a, address: 192.0.2.1}, {name: b, address: 192.0.2.2}]
              services: [{name: web, port: 80}]
            status:
              instances: 2
              passing: 2
              conditions:
                - {type: Ready, status: "True", message: Consul holds what the spec asks, observedGeneration: 1}
                - {type: Healthy, status: "True", message: every check passes, observedGeneration: 1}
            """;
    private static final String FAILING = WORKLOAD.replace("passing: 2", "passing: 1")
                    .replace("\"True\", message: every check passes", "\"False\", message: b fails")
            + "  failing: [{allocation: b, service: web, check: up, status: critical, since: '2030-01-01T00:00:00Z', cause: HTTP 503}]";

    @Test
    void failingRowsComeFirstAndColumnsAreAligned() {
        Check agents = own(
                "critical", "HTTP GET http://192.0.2.2:80/up?key=s3cret: 503 Service Unavailable Output: s3cret\nbody");

        assertThat(table(view(FAILING).report(INSTALL, List.of(instance("a"), instance("b", agents))), false))
                .isEqualTo("""
                WORKLOAD  READY  HEALTHY  PASSING  MESSAGE
                web       True   False    1/2      b fails

                WORKLOAD  SERVICE  ALLOCATION  ADDRESS       NODE  HEALTH    SINCE  CAUSE
                web       web      b           192.0.2.2:80  n1    critical  5m     up: HTTP GET http://192.0.2.2:80/up: 503 Service Unavailable
                web       web      a           192.0.2.1:80  n1    passing   -      -
                """);
    }

    @Test
    void colourMarksWhatFailsAndAScriptsOutputCommandsNoTerminal() {
        Check script = own("warning", "disk\n\033[2J\u009b\u202efull " + "x".repeat(5000));
        StatusReport.Workload report = view(WORKLOAD).report(INSTALL, List.of(instance("a"), instance("b", script)));

        assertThat(report.instances().get(0).cause())
                .startsWith("up: disk [2J full xxx")
                .hasSize(204);
        assertThat(table(report, false)).doesNotContain("\033");
        assertThat(table(report, true).lines().filter(line -> line.contains("\033")))
                .map(line -> line.replaceAll("web [^\033]*", "…"))
                .containsExactly("\033[31m…\033[0m", "\033[33m…\033[0m");
    }

    @Test
    void theStatusGivesTheCauseThatAnAgentHasNotSentToTheCatalogYet() {
        StatusReport.Workload report =
                view(FAILING).report(INSTALL, List.of(instance("a"), instance("b", own("critical", ""))));

        assertThat(report.instances().get(0).cause()).isEqualTo("up: HTTP 503");
    }

    @Test
    void withoutConsulItShowsWhatTheStatusNames() {
        StatusReport.Workload report = view(FAILING).report(INSTALL, null);

        assertThat(report.healthy()).isFalse();
        assertThat(report.unregistered()).isEmpty();
        assertThat(table(report, false))
                .contains("1/2")
                .endsWith("b           -        -     critical  5m     up: HTTP 503\n");
    }

    @Test
    void maintenanceIsNamedAndIsNoFailure() {
        Check drained = new Check(MaintenanceCheck.of(ID, "", "").id(), "Maintenance", "critical", "new disk", "", ID);
        Check byHand = new Check("_node_maintenance", "Node Maintenance Mode", "critical", "", "kernel", "");
        StatusReport.Workload report = view(WORKLOAD)
                .report(INSTALL, List.of(instance("a", own("critical", ""), drained), instance("b", byHand)));

        assertThat(report.healthy()).isTrue();
        assertThat(report.instances())
                .map(one -> one.health().word() + ", " + one.cause())
                .containsExactly(
                        "maintenance, drained: new disk; up: the catalog has no output of it yet",
                        "maintenance, node maintenance set in Consul: kernel");
    }

    @Test
    void aGreenStatusIsNotBelievedAgainstConsulOrForAnotherVersion() {
        Check serf = new Check("serfHealth", "Serf Health Status", "critical", "Agent not live or unreachable", "", "");
        StatusReport.Workload deadNode = view(WORKLOAD).report(INSTALL, List.of(instance("a"), instance("b", serf)));
        StatusReport.Workload lost = view(WORKLOAD).report(INSTALL, List.of(instance("a")));
        StatusReport.Workload edited =
                view(WORKLOAD.replace("generation: 1", "generation: 2")).report(INSTALL, null);

        assertThat(List.of(deadNode, lost, edited)).noneMatch(StatusReport.Workload::isFine);
        assertThat(deadNode.instances().get(0).cause())
                .isEqualTo("the node's check \"Serf Health Status\": Agent not live or unreachable");
        assertThat(lost.unregistered())
                .map(StatusReport.Unregistered::allocation)
                .containsExactly("b");
        assertThat(edited.summary().message()).startsWith("the operator has not seen this version");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {name: up, type: tcp, onUpdate: ignore}                 | up          | passing  | critical | true
            {name: up, type: tcp, onUpdate: ignore}                 | up          | critical | critical | false
            {name: up, type: tcp, onUpdate: ignoreWarnings}         | up          | warning  | warning  | true
            {name: up, type: tcp, onUpdate: ignoreWarnings}         | up          | passing  | critical | false
            {type: tcp}, {type: tcp, onUpdate: ignore}              | tcp check   | passing  | critical | false
            {type: tcp}, {type: tcp, onUpdate: ignore}              | tcp check 2 | passing  | critical | true
            {name: $(allocation.name), type: tcp, onUpdate: ignore} | b           | passing  | critical | true
            """)
    void onUpdateExcusesAReplicaButNoServiceThatIsDown(
            String checks, String name, String ofA, String ofB, boolean isFine) {
        String id = own("", "").id();

        StatusReport.Workload report = view(WORKLOAD.replace("port: 80", "port: 80, checks: [" + checks + "]"))
                .report(
                        INSTALL,
                        List.of(
                                instance("a", new Check(id, name, ofA, "", "", ID)),
                                instance("b", new Check(id, name, ofB, "", "", ID))));

        assertThat(report.isFine()).isEqualTo(isFine);
    }

    @Test
    void anAllocationThatIpFamiliesLeavesOutIsNoFailure() {
        String onlySix =
                WORKLOAD.replace("port: 80", "port: 80, ipFamilies: [IPv6]").replace("instances: 2", "instances: 0");

        StatusReport.Workload report = view(onlySix).report(INSTALL, List.of());

        assertThat(report.isFine()).isTrue();
        assertThat(report.unregistered())
                .hasSize(2)
                .allMatch(one -> one.reason().contains("ipFamilies leaves it out"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"$(pod.label.app)", "$(node.label.rack)"})
    void aVariableIsNotBlamedForWhatConsulRefuses(String name) {
        KubernetesSerialization yaml = new KubernetesSerialization();
        Pod pod = yaml.unmarshal(
                "metadata: {name: a, labels: {app: web}}\nspec: {containers: [{name: app}]}\nstatus: {podIP: 192.0.2.1}",
                Pod.class);
        ConsulWorkload workload = yaml.unmarshal("""
    metadata: {namespace: shop, name: web, generation: 1}
    spec: {podSelector: {}, services: [{name: "%s"}]}
    status:
      conditions: [{type: Ready, status: "False", reason: PermissionDenied, message: no rule, observedGeneration: 1}]
    """.formatted(name), ConsulWorkload.class);

        assertThat(new WorkloadView(
                                workload, spec -> new SelectedPods(List.of(CachedPod.of(pod)), true, false), node -> "")
                        .report(INSTALL, List.of())
                        .unregistered())
                .map(StatusReport.Unregistered::reason)
                .containsExactly("the workload is not Ready: PermissionDenied: no rule");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            a | 192.0.2.1 | Running | True  | false | ''
            z | 192.0.2.1 | Running | True  | false | is gone, or no longer selected
            a | 192.0.2.9 | Running | True  | false | is at another address
            a | ''        | Pending | False | false | has no IP
            a | 192.0.2.1 | Failed  | False | false | has finished
            a | 192.0.2.1 | Running | False | false | is not ready
            a | 192.0.2.1 | Running | False | true  | ''
            """)
    void aPassingInstanceIsHeldAgainstItsPod(
            String name, String ip, String phase, String ready, boolean countUnready, String objection) {
        KubernetesSerialization yaml = new KubernetesSerialization();
        CachedPod pod = CachedPod.of(yaml.unmarshal("""
                metadata: {name: %s}
                spec: {containers: [{name: app}]}
                status: {podIP: "%s", phase: %s, conditions: [{type: ContainersReady, status: "%s"}]}
                """.formatted(name, ip, phase, ready), Pod.class));
        ConsulWorkload workload = yaml.unmarshal(
                WORKLOAD.replaceFirst("allocations: .*", "podSelector: {}").replace(": 2", ": 1"),
                ConsulWorkload.class);
        Allocation any = Allocation.listedIn(
                        yaml.unmarshal(WORKLOAD, ConsulWorkload.class).getSpec())
                .get(0);
        Check readiness = new Check(
                ReadinessCheck.of(ID, "192.0.2.1", any, "", "", () -> ReadinessCheck.READY)
                        .id(),
                "ready",
                "passing",
                "",
                "",
                ID);
        List<ListedInstance> listed = List.of(instance("a", readiness));

        StatusReport.Workload report = new WorkloadView(
                        workload, spec -> new SelectedPods(List.of(pod), true, countUnready), node -> "")
                .report(INSTALL, listed);

        assertThat(report.healthy()).isEqualTo(objection.isEmpty());
        assertThat(report.failing().instances())
                .map(StatusReport.Instance::cause)
                .isEqualTo(objection.isEmpty() ? List.of() : List.of("Consul passes it, but its Pod " + objection));
        assertThat(new WorkloadView(workload, spec -> SelectedPods.UNKNOWN, node -> "")
                        .report(INSTALL, listed)
                        .healthy())
                .isTrue();
    }

    @Test
    void aHeldEditIsJudgedByTheAppliedSpec() {
        String ignoring = "services: [{name: web, port: 80, checks: [{name: up, type: tcp, onUpdate: ignore}]}]";
        ConsulWorkload workload = held(
                "allocations: [{name: a, address: 192.0.2.1}, {name: b, address: 192.0.2.2}], " + ignoring,
                "allocations: [{name: c, address: 192.0.2.3}], services: [{name: web, port: 80}]");

        StatusReport.Workload report = new WorkloadView(workload, spec -> SelectedPods.UNKNOWN, node -> "")
                .report(INSTALL, List.of(instance("a"), instance("b", own("critical", ""))));

        assertThat(report.healthy()).isTrue();
        assertThat(report.unregistered())
                .containsExactly(new StatusReport.Unregistered("c", "the workload is not Ready: Held: c fails"));
    }

    @Test
    void whileAnEditIsHeldAnInstanceNeedsAPodOfEitherSpec() {
        String selecting = "podSelector: {matchLabels: {app: %s}}, services: [{name: web, port: 80}]";
        ConsulWorkload workload = held(selecting.formatted("a"), selecting.formatted("b"));
        WorkloadView view = new WorkloadView(
                workload,
                spec -> {
                    String name = spec.equals(workload.getSpec()) ? "b" : "a";
                    Pod pod = new KubernetesSerialization()
                            .unmarshal("""
                    metadata: {name: %s}
                    spec: {containers: [{name: app}]}
                    status: {podIP: "%s"}
                    """.formatted(name, instance(name).address()), Pod.class);
                    return new SelectedPods(List.of(CachedPod.of(pod)), true, false);
                },
                node -> "");

        assertThat(view.report(INSTALL, List.of(instance("a"), instance("b"), instance("gone")))
                        .failing()
                        .instances())
                .map(one -> one.allocation() + ": " + one.cause())
                .containsExactly("gone: Consul passes it, but its Pod is gone, or no longer selected");
    }

    @Test
    void eachUpstreamHasARowAndAnEmptyOneSaysWhy() {
        StatusReport.Workload report = view(WORKLOAD.replace(
                                "  services:",
                                "  upstreams: [{service: db}, {service: cahce}, {service: mail}]\n  services:")
                        + "  upstreams: [{name: db, endpoints: 2}, {name: cahce}, {name: mail, endpoints: 1, warning: true}]")
                .report(INSTALL, null);

        assertThat(table(report, false)).endsWith("""
                WORKLOAD  UPSTREAM  STATE    ENDPOINTS  CAUSE
                web       cahce     empty    0          Consul has no instance of "cahce" that passes or warns; check the name, and its health
                web       mail      warning  1          no instance passes, so those in warning are used
                web       db        passing  2          -
                """);
        assertThat(new StatusReport(List.of(report), List.of(), List.of())
                        .failing()
                        .workloads())
                .flatMap(StatusReport.Workload::upstreams)
                .map(StatusReport.Upstream::name)
                .containsExactly("cahce", "mail");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            podSelector: {}                            | n1 | true
            podSelector: {}                            | n2 | false
            serviceRef: {name: web}                    | n1 | true
            serviceRef: {name: web, expose: nodePort}  | a  | true
            serviceRef: {name: web, expose: clusterIP} | a  | false
            """)
    void anInstanceThatPassesOnADrainedNodeIsNamed(String source, String drained, boolean isNamed) {
        KubernetesSerialization yaml = new KubernetesSerialization();
        CachedPod pod = CachedPod.of(yaml.unmarshal("""
                metadata: {name: a}
                spec: {nodeName: n1, containers: [{name: app}]}
                status: {podIP: 192.0.2.1, conditions: [{type: ContainersReady, status: "True"}]}
                """, Pod.class));
        WorkloadView view = new WorkloadView(
                yaml.unmarshal(
                        WORKLOAD.replaceFirst("allocations: .*", source).replace(": 2", ": 1"), ConsulWorkload.class),
                spec -> source.contains("expose") ? SelectedPods.UNKNOWN : new SelectedPods(List.of(pod), true, false),
                node -> node.equals(drained) ? "kernel" : "");

        StatusReport.Workload report = view.report(INSTALL, List.of(instance("a")));

        assertThat(report.healthy()).isEqualTo(!isNamed);
        assertThat(report.summary().message())
                .isEqualTo(isNamed ? "Consul passes 1 instance whose Node is drained" : "");
    }

    @Test
    void anotherClustersWorkloadOfTheSameNameIsToldApart() {
        ListedInstance ours = instance("c1", "a", "192.0.2.1");
        ListedInstance elsewhere = instance("c2", "a", "192.0.2.99");
        ListedInstance twin = instance("c2", "a", "192.0.2.1");

        assertThat(candidates(WORKLOAD, "", ours, elsewhere)).containsExactly("c1");
        assertThat(candidates(WORKLOAD, "c2", ours, twin)).containsExactly("c2");
        assertThat(candidates(WORKLOAD, "", ours, twin)).containsExactly("c1", "c2");
        assertThat(candidates(WORKLOAD.replace("instances: 2", "instances: 0"), "", twin))
                .isEmpty();
    }

    private static Set<String> candidates(String workload, String idOfLease, ListedInstance... listed) {
        return ClusterIds.candidates(
                List.of(view(workload)),
                Multimaps.index(List.of(listed), one -> one.entry().workload()),
                idOfLease::equals);
    }

    private static ConsulWorkload held(String applied, String newer) {
        KubernetesSerialization yaml = new KubernetesSerialization();
        String stored = StoredSpec.encode(
                yaml.unmarshal("spec: {" + applied + "}", ConsulWorkload.class).getSpec());
        return yaml.unmarshal("""
                metadata: {namespace: shop, name: web, generation: 2}
                spec: {%s}
                status:
                  applied: {spec: "%s"}
                  conditions:
                    - {type: Ready, status: "False", reason: Held, message: c fails, observedGeneration: 2}
                    - {type: Healthy, status: "True", observedGeneration: 2}
                """.formatted(newer, stored), ConsulWorkload.class);
    }

    private static WorkloadView view(String yaml) {
        return new WorkloadView(
                new KubernetesSerialization().unmarshal(yaml, ConsulWorkload.class),
                spec -> SelectedPods.UNKNOWN,
                node -> "");
    }

    private static String table(StatusReport.Workload workload, boolean withColour) {
        return new StatusTable(false, withColour, NOW).of(new StatusReport(List.of(workload), List.of(), List.of()));
    }

    private static Check own(String status, String output) {
        return new Check(Marks.checkId(ID, "0".repeat(24)), "up", status, output, "", ID);
    }

    private static ListedInstance instance(String allocation, Check... checks) {
        ListedInstance plain = instance("c1", allocation, allocation.equals("a") ? "192.0.2.1" : "192.0.2.2");
        return new ListedInstance(
                plain.entry(), plain.address(), Stream.of(checks).toList());
    }

    private static ListedInstance instance(String cluster, String allocation, String address) {
        Definition definition = new Definition("web", address, 80, List.of(), Map.of(), false, 1, 1, Map.of())
                .marked(cluster, new WorkloadKey("shop", "web"), allocation, address);
        return new ListedInstance(new Entry(ID, definition, List.of(), null, true, "", "n1", 0), address, List.of());
    }
}
