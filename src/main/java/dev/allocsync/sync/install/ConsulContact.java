package dev.allocsync.sync.install;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.sync.step.Step;

/** Tells when this leader has been without Consul for long enough that a standby should try. */
public final class ConsulContact {
    private final Step step;
    private long reachedAt = Step.NEVER;
    private boolean isFailing;

    ConsulContact(Step step) {
        this.step = step;
    }

    public void reached() {
        reachedAt = step.now();
        isFailing = false;
    }

    public void failed(ConsulFailure failure) {
        if (failure.isOutage()) {
            reachedAt = Math.min(reachedAt, step.now());
            isFailing = true;
        } else {
            reached();
        }
    }

    boolean isLost() {
        return isFailing
                && step.now() - reachedAt
                        >= 2 * step.settings().requestTimeout().toNanos();
    }
}
