package dev.allocsync.source;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.model.Allocation;
import dev.allocsync.model.Unconfirmed;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CachedPodTest {
    /** Each row has {@code ContainersReady}. Our gate, where it is open, opened at 00:00:10. */
    @ParameterizedTest(name = "{0}")
    @CsvSource({
        "a ready Pod,                                none,   True,  '',                     05, true",
        "a lost node,                                none,   False, '',                     55, false",
        "a closed gate,                              closed, False, ReadinessGatesNotReady, 05, true",
        "a closed gate and no reason,                closed, False, '',                     05, true",
        "a gate that the kubelet has yet to see,     open,   False, ReadinessGatesNotReady, 05, true",
        "the same with the node's clock ahead,       open,   False, ReadinessGatesNotReady, 55, true",
        "the same in one second and without reason,  open,   False, '',                     10, true",
        "a lost node after the gate opened,          open,   False, '',                     55, false",
        "another's gate that has closed,             other,  False, ReadinessGatesNotReady, 55, true",
        "a lost node for which that gate has closed, other,  False, '',                     55, false",
    })
    void readyContainersAreUnconfirmedOnceTheNodeControllerHasClearedReady(
            String story, String gate, String ready, String reason, String second, boolean isConfirmed) {
        Pod pod = new KubernetesSerialization()
                .unmarshal(
                        """
                metadata: {name: web-0, uid: u}
                spec: {containers: [{name: app}], readinessGates: [%s]}
                status:
                  podIP: 192.0.2.1
                  containerStatuses: [{name: app, ready: true}]
                  conditions:
                    - {type: ContainersReady, status: "True"}
                    - {type: Ready, status: "%s", reason: "%s", lastTransitionTime: "2030-01-01T00:00:%sZ"}
                    - {type: example.com/healthy, status: "False", lastTransitionTime: "2030-01-01T00:00:30Z"}
                    - {type: %s, status: "True", lastTransitionTime: "2030-01-01T00:00:10Z"}
                """.formatted(
                                        switch (gate) {
                                            case "none" -> "";
                                            case "other" -> "{conditionType: example.com/healthy}";
                                            default -> "{conditionType: " + CachedPod.GATE + "}";
                                        },
                                        ready,
                                        reason,
                                        second,
                                        gate.equals("open") ? CachedPod.GATE : "PodScheduled"),
                        Pod.class);

        Allocation allocation = CachedPod.of(pod).allocation();

        assertThat(allocation.origin().isReady("")).isTrue();
        assertThat(allocation.unconfirmed()).isEqualTo(isConfirmed ? null : Unconfirmed.NODE_LOST);
    }
}
