package dev.allocsync.controller.election;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.CharMatcher;
import com.google.common.collect.Comparators;
import dev.allocsync.threads.Daemons;
import dev.allocsync.threads.Uptime;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.extended.leaderelection.LeaderCallbacks;
import io.fabric8.kubernetes.client.extended.leaderelection.LeaderElectionConfigBuilder;
import io.fabric8.kubernetes.client.extended.leaderelection.resourcelock.LeaderElectionRecord;
import io.fabric8.kubernetes.client.extended.leaderelection.resourcelock.LeaseLock;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Leadership by a Lease. It guards the time until which the last renewal lets this replica write. */
public final class Election implements Leadership {
    private static final Logger LOG = LoggerFactory.getLogger(Election.class);

    /** However long the lease, a standby soon sees that it was given up. */
    private static final Duration LONGEST_RETRY = Duration.ofSeconds(1);

    private final KubernetesClient client;
    private final Duration lease;
    private final Duration term;
    private final LeaseLock lock;
    private final Runnable onLost;
    private volatile long mayWriteUntil;
    private volatile boolean resigned;
    private volatile @Nullable Future<?> campaign;

    public Election(KubernetesClient client, String namespace, String clusterId, Duration lease, Runnable onLost) {
        this.client = client;
        this.lease = lease;
        this.term = lease.multipliedBy(2).dividedBy(3);
        this.onLost = onLost;
        String identity = requireNonNullElse(System.getenv("HOSTNAME"), "allocsync") + "_" + UUID.randomUUID();
        this.lock = new TimedLock(namespace, CharMatcher.is('-').trimTrailingFrom("allocsync-" + clusterId), identity);
    }

    @Override
    public void campaign(Runnable onLeading) {
        campaign = client.leaderElector()
                .withConfig(new LeaderElectionConfigBuilder()
                        .withName("allocsync")
                        .withLock(lock)
                        .withLeaseDuration(lease)
                        .withRenewDeadline(term)
                        .withRetryPeriod(Comparators.min(lease.dividedBy(10), LONGEST_RETRY))
                        .withReleaseOnCancel()
                        .withLeaderCallbacks(new LeaderCallbacks(
                                onLeading, this::stoppedLeading, leader -> LOG.info("The leader is {}", leader)))
                        .build())
                .build()
                .start();
    }

    /** It goes by the clock, so that a process that was paused does not write before it learns that it was replaced. */
    @Override
    public boolean mayWrite() {
        return !resigned && Uptime.now() < mayWriteUntil;
    }

    @Override
    public void resign() {
        resigned = true;
        Optional.ofNullable(campaign).ifPresent(running -> running.cancel(true));
    }

    private void stoppedLeading() {
        if (!resigned) {
            resigned = true;
            onLost.run();
        }
    }

    /** After any other fault Fabric8 ends a standby's campaign, and leaves its future open. */
    private static void exitUnlessRetried(Throwable fault) {
        if (!(fault instanceof KubernetesClientException)) {
            Daemons.fatal(fault);
        }
    }

    private final class TimedLock extends LeaseLock {
        TimedLock(String namespace, String name, String identity) {
            super(namespace, name, identity);
        }

        @Override
        public synchronized @Nullable LeaderElectionRecord get(KubernetesClient client) {
            try {
                return super.get(client);
            } catch (RuntimeException | Error fault) {
                exitUnlessRetried(fault);
                throw fault;
            }
        }

        @Override
        public synchronized void create(KubernetesClient client, LeaderElectionRecord record) {
            timed(record, () -> super.create(client, record));
        }

        @Override
        public synchronized void update(KubernetesClient client, LeaderElectionRecord record) {
            timed(record, () -> super.update(client, record));
        }

        private void timed(LeaderElectionRecord record, Runnable write) {
            long start = Uptime.now();
            boolean ours = identity().equals(record.getHolderIdentity());
            if (!ours) {
                mayWriteUntil = start;
            }
            try {
                write.run();
            } catch (RuntimeException | Error fault) {
                exitUnlessRetried(fault);
                throw fault;
            }
            if (ours) {
                mayWriteUntil = start + term.toNanos();
            }
        }
    }
}
