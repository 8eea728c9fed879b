package dev.allocsync.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.allocsync.model.Allocation;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Target;
import dev.allocsync.resolve.Specs;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PodSourceTest {
    private static final String SELECTOR = "podSelector: {matchLabels: {app: web}}\n";
    private static final String DUAL_STACK = """
            apiVersion: v1
            kind: Pod
            metadata: {name: web-0, uid: u, labels: {app: web, version: v2}, annotations: {team: red}}
            spec: {nodeName: n1, containers: [{name: app}]}
            status:
              podIP: "2001:db8::1"
              podIPs: [{ip: "2001:db8::1"}, {ip: 192.0.2.1}]
              hostIP: "2001:db8:0::9"
              hostIPs: [{ip: "2001:db8:0::9"}, {ip: 192.0.2.9}]
            ---
            apiVersion: v1
            kind: Node
            metadata: {name: n1, labels: {topology.kubernetes.io/zone: east, rack: r7}}
            """;

    private final Caches caches = new Caches();

    private List<Instance> instancesIn(String families) {
        return caches.resolve(SELECTOR
                        + "services: [{name: web, port: 80, ipFamilies: %s, checks: [{type: tcp}]}]"
                                .formatted(families))
                .instances()
                .toList();
    }

    @Test
    void thePrimaryFamilyKeepsItsIdWhateverTheList() {
        caches.apply(DUAL_STACK);
        Instance primary = instancesIn("[]").get(0);
        Instance other = instancesIn("[IPv4]").get(0);

        assertThat(primary.definition().address()).isEqualTo("2001:db8::1");
        assertThat(other.id()).isNotEqualTo(primary.id());
        assertThat(((Probe.Tcp) other.checks().get(0).probe()).target()).isEqualTo(new Target("192.0.2.1", 80, true));
        assertThat(instancesIn("[IPv4, IPv6]")).containsExactly(primary, other).isEqualTo(instancesIn("[IPv6, IPv4]"));
    }

    @Test
    void aPodHasTheVariablesOfItsNodeAndOnlyThoseThatAreUsed() {
        caches.apply(DUAL_STACK);

        Desired desired = caches.resolve(SELECTOR + """
                services: [{name: web, tags: [$(allocation.zone), $(node.label.rack), $(pod.label.version), $(annotation.team)]}]""");

        assertThat(Specs.only(desired).definition().tags()).containsExactly("east", "r7", "v2", "red");
        assertThat(caches.resolve(SELECTOR).allocations())
                .map(Resolved::allocation)
                .extracting(Allocation::variables, Allocation::nodeAddresses)
                .containsExactly(tuple(Map.of(), List.of("2001:db8::9", "192.0.2.9")));
    }

    @Test
    void eachPodWithoutAnInstanceHasAReason() {
        caches.pod("fine", "labels: {app: web}", "127.0.0.1", true, false);
        caches.pod("heavy", "labels: {app: web}, annotations: {allocsync.dev/weight: x}", "127.0.0.1", true, false);
        caches.pod("new", "labels: {app: web}", "", false, false);
        caches.pod("old", "labels: {app: web}, deletionTimestamp: '2030-01-01T00:00:00Z'", "127.0.0.1", true, false);

        List<UnregisteredPod> pods = UnregisteredPod.among(
                caches.sources.pods().cache.in(Specs.KEY.namespace()).stream(),
                caches.resolve(SELECTOR + "services: [{name: web}]"));

        assertThat(pods)
                .map(pod -> pod.name() + ": " + pod.reason())
                .containsExactly("new: it has no IP yet", "old: it is terminating");
    }
}
