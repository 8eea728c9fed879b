package dev.allocsync.controller.restart;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.controller.restart.EvictionLimiter.Member;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class EvictionLimiterTest {
    private static final Duration GRACE = Duration.ofSeconds(30);
    private static final Member SICK = new Member("sick", Instant.EPOCH, false, false);
    private static final Member PEER = new Member("peer", Instant.EPOCH, false, false);
    private static final Member LEAVING = new Member("sick", null, true, true);
    private static final Member PENDING = new Member("new", null, false, false);

    private Instant now = Instant.parse("2030-01-01T00:00:00Z");
    private final EvictionLimiter turn = new EvictionLimiter(() -> now);

    private boolean isFreeAfter(Duration time, Member... members) {
        now = now.plus(time);
        return turn.isFree(List.of(members), GRACE);
    }

    @Test
    void theNextWaitsUntilTheLastIsGoneAndItsReplacementsGraceHasEnded() {
        assertThat(isFreeAfter(Duration.ZERO, SICK, PEER)).isTrue();
        turn.evicted("sick", List.of(SICK, PEER), GRACE);

        assertThat(isFreeAfter(Duration.ofHours(1), SICK, PEER))
                .as("the cache is behind")
                .isFalse();
        assertThat(isFreeAfter(Duration.ofHours(1), LEAVING, PEER, new Member("new", now, false, false)))
                .isFalse();
        assertThat(isFreeAfter(Duration.ZERO, PEER)).isFalse();
        assertThat(isFreeAfter(Duration.ofHours(1), PEER, PENDING)).isFalse();
        Member started = new Member("new", now, false, false);
        assertThat(isFreeAfter(GRACE.minusMillis(1), PEER, started)).isFalse();
        assertThat(isFreeAfter(Duration.ofMillis(1), PEER, started)).isTrue();
    }

    @Test
    void aReplacementThatNeverComesIsGivenUp() {
        turn.evicted("sick", List.of(SICK, PEER), GRACE);

        assertThat(isFreeAfter(Duration.ofHours(1), PEER)).isFalse();
        assertThat(isFreeAfter(EvictionLimiter.REPLACEMENT_WAIT, PEER)).isTrue();
    }

    @Test
    void anEarlierLeadersEvictionHoldsTheNextToo() {
        assertThat(isFreeAfter(Duration.ZERO, LEAVING, PEER, PENDING)).isFalse();
        assertThat(isFreeAfter(Duration.ofHours(1), PEER, PENDING)).isFalse();
        assertThat(isFreeAfter(GRACE, PEER, new Member("new", now, false, false)))
                .isTrue();
    }

    @Test
    void aNewLeaderWaitsOutTheGraceOfAReplacementWhoseEvictionItNeverSaw() {
        Member started = new Member("new", now.minusSeconds(10), false, false);

        assertThat(isFreeAfter(GRACE.minusSeconds(11), SICK, started)).isFalse();
        assertThat(isFreeAfter(Duration.ofSeconds(1), SICK, started)).isTrue();
    }

    @Test
    void aNewLeaderWaitsForAReplacementThatHasYetToStart() {
        assertThat(isFreeAfter(EvictionLimiter.REPLACEMENT_WAIT.minusSeconds(1), SICK, PENDING))
                .isFalse();
        Member started = new Member("new", now, false, false);

        assertThat(isFreeAfter(GRACE.minusMillis(1), SICK, started)).isFalse();
        assertThat(isFreeAfter(Duration.ofMillis(1), SICK, started)).isTrue();
    }

    @Test
    void podsThatAreStuckOrYoungForOtherReasonsHoldNothing() {
        assertThat(isFreeAfter(Duration.ZERO, SICK, new Member("deleted", null, true, false)))
                .isTrue();
        assertThat(isFreeAfter(EvictionLimiter.REPLACEMENT_WAIT, SICK, PENDING)).isTrue();
        assertThat(isFreeAfter(Duration.ZERO, SICK, new Member("scaled-up", now, false, false)))
                .isTrue();
    }
}
