package dev.allocsync.controller.election;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseBuilder;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class OffersTest {
    private final AtomicBoolean leaderReachesConsul = new AtomicBoolean();
    private final Offers leader = new Offers("leader", Duration.ofHours(1), leaderReachesConsul::get);
    private final Offers standby = new Offers("standby", Duration.ofHours(1), () -> true);

    @Test
    void aLeaderWhoseLastTrySucceedsKeepsTheLease() {
        Lease lease = wanted();
        leaderReachesConsul.set(true);

        await().untilAsserted(() -> {
            if (leader.lead(lease, true, false).isPresent()) {
                throw new IllegalStateException("it yields");
            }
            assertThat(Offers.wantedBy(lease)).isEmpty();
        });
    }

    @Test
    void theLeaseChangesHandsForConsulOnceInFiveMinutes() {
        Lease lease = wanted();
        await().until(() -> leader.lead(lease, true, false), Optional.of(Offer.CONSUL)::equals);

        Lease taken = Offers.accepted(lease);
        standby.lead(taken, true, false);
        assertThat(taken.getMetadata().getAnnotations()).containsOnlyKeys("allocsync.dev/handed-over-at");

        Lease later = Leases.withNote(
                taken,
                "allocsync.dev/handed-over-at",
                Long.toString(Instant.now().getEpochSecond() - 301));
        standby.lead(later, true, false);
        assertThat(later.getMetadata().getAnnotations()).containsEntry("allocsync.dev/offered-by", "standby");
    }

    private Lease wanted() {
        Lease lease = new LeaseBuilder()
                .withNewMetadata()
                .endMetadata()
                .withNewSpec()
                .withHolderIdentity("leader")
                .endSpec()
                .build();
        assertThat(leader.lead(lease, true, false)).isEmpty();
        return await().until(() -> standby.ask(lease), Optional::isPresent).orElseThrow();
    }
}
