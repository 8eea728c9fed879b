package dev.allocsync.sync;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Target;
import dev.allocsync.model.Unconfirmed;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LostNodeTest {
    private static final String WEB = "{name: web, port: http}";
    private static final Allocation READY = Script.pod("p0", true);
    private static final Allocation LOST = READY.with(Unconfirmed.NODE_LOST);

    private final Script script = Script.setup().start();

    private void loseTheNodeOf(String service, Allocation pod) {
        script.edit("web", service, List.of(pod));
        script.settle();
        script.probe("p0", Health.PASSING);
        script.settle();
        script.podChanges("web", service, pod.with(Unconfirmed.NODE_LOST));
    }

    @Test
    void aPodPassesWhileItAnswersAndItsKubeletDecidesAgainOnceItIsBack() {
        loseTheNodeOf(WEB, READY);
        script.probe("p0", Health.PASSING);
        assertThat(script.writes()).isEmpty();
        Effect.StartProbe started = Iterables.getOnlyElement(script.seen(Effect.StartProbe.class));
        assertThat(((Probe.Reach) started.probe()).tcp().target())
                .isEqualTo(new Target(READY.driver().address(), 80, true));

        script.probe("p0", Health.CRITICAL);
        script.settle();
        assertThat(script.instances()).containsExactly("web/p0 critical");
        assertThat(script.status("web").checks().failure()).contains("its node is not ready", "refused");

        script.podChanges("web", WEB, READY);
        script.settle();
        assertThat(script.instances()).containsExactly("web/p0 passing");
        assertThat(script.seen(Effect.StopProbe.class)).containsExactly(new Effect.StopProbe(started.checkId()));
    }

    @Test
    void anInstancesOwnCheckDecidesInPlaceOfAConnection() {
        loseTheNodeOf("{name: web, port: 53, checks: [{type: http, port: http}]}", READY);

        assertThat(script.writes()).isEmpty();
        assertThat(script.seen(Effect.StartProbe.class))
                .singleElement()
                .extracting(Effect.StartProbe::probe)
                .isInstanceOf(Probe.Http.class);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {name: web}                                 | true
            {name: web, port: http, address: 192.0.2.1} | true
            {name: web, port: http}                     | false
            """)
    void withNoPortThatMayBeTriedOrAnUnreadyContainerItIsCritical(String service, boolean wasReady) {
        loseTheNodeOf(service, Script.pod("p0", wasReady));
        script.settle();

        assertThat(script.instances()).containsExactly("web/p0 critical");
        assertThat(script.seen(Effect.StartProbe.class)).isEmpty();
    }

    @Test
    void aPodThatIsFirstSeenOnALostNodeMustAnswerBeforeItPasses() {
        script.edit("web", WEB, List.of(LOST));
        script.settle();
        assertThat(script.instances()).doesNotContain("web/p0 passing");

        script.probe("p0", Health.PASSING);
        script.settle();
        assertThat(script.instances()).containsExactly("web/p0 passing");
    }
}
