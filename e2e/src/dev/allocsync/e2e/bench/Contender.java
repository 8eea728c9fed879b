package dev.allocsync.e2e.bench;

import dev.allocsync.e2e.ConsulK8s;
import dev.allocsync.e2e.rig.ConsulRelease;
import java.util.Locale;

/** The columns of the comparison with the rivals. */
enum Contender {
    ALLOCSYNC("allocsync"),
    SYNCER("consul-k8s"),
    TUNED_SYNCER("consul-k8s, tuned"),
    ESM("consul-esm"),
    TUNED_ESM("consul-esm, tuned");

    private final String label;

    Contender(String label) {
        this.label = label;
    }

    /** The syncer needs Consul's gRPC API, and the jobs count instances with a call that came in 1.15. */
    boolean canRun() {
        return switch (this) {
            case ALLOCSYNC -> true;
            case SYNCER, TUNED_SYNCER ->
                ConsulK8s.isInstalled() && ConsulRelease.underTest().isAtLeast(1, 15);
            case ESM, TUNED_ESM ->
                ConsulEsm.isInstalled() && ConsulRelease.underTest().isAtLeast(1, 15);
        };
    }

    /** Contenders that share a Consul register one Service under names of their own, so that none deletes another's. */
    String prefix() {
        return this == ALLOCSYNC ? "" : name().toLowerCase(Locale.ROOT).replace('_', '-') + "-";
    }

    @Override
    public String toString() {
        return label;
    }
}
