package dev.allocsync.sync;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Registry;
import dev.allocsync.threads.Backoff;
import java.time.Duration;

/** Tells the sync loop when Consul may have changed a check's status, and when it stops answering. */
final class HealthWatch implements Runnable {
    private static final Duration PAUSE = Duration.ofMillis(50);

    private final Registry registry;
    private final Mailbox mailbox;

    HealthWatch(Registry registry, Mailbox mailbox) {
        this.registry = registry;
        this.mailbox = mailbox;
    }

    @Override
    public void run() {
        int failures = 0;
        try {
            while (true) {
                try {
                    registry.awaitHealthChange();
                    failures = 0;
                } catch (ConsulFailure failure) {
                    // The loop's own read will meet the failure too, and report it.
                    failures++;
                }
                mailbox.post(mail -> mail.healthChanged = true);
                // While the loop is busy writing, each of its writes would end another query for nothing.
                mailbox.awaitTaken();
                Thread.sleep((failures == 0 ? PAUSE : Backoff.after(failures, Duration.ofSeconds(5))).toMillis());
            }
        } catch (InterruptedException stopped) {
            Thread.currentThread().interrupt();
        }
    }
}
