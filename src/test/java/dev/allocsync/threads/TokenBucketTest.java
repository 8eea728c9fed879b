package dev.allocsync.threads;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class TokenBucketTest {
    private final TokenBucket bucket = new TokenBucket(3, Duration.ofNanos(10));

    @Test
    void aBurstIsFollowedByOneInEachGap() {
        assertThat(takeAsSoonAsAllowed(0, 5)).containsExactly(0L, 0L, 0L, 10L, 20L);
    }

    @Test
    void restGivesTokensBackUpToTheSize() {
        takeAsSoonAsAllowed(0, 3);
        assertThat(takeAsSoonAsAllowed(20, 3)).containsExactly(20L, 20L, 30L);
        assertThat(takeAsSoonAsAllowed(1000, 4)).containsExactly(1000L, 1000L, 1000L, 1010L);
    }

    private List<Long> takeAsSoonAsAllowed(long from, int count) {
        List<Long> times = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            long now = Math.max(from, bucket.readyAt());
            bucket.take(now);
            times.add(now);
        }
        return times;
    }
}
