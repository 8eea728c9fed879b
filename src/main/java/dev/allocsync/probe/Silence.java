package dev.allocsync.probe;

/**
 * What follows while no probed address answers.
 *
 * @param keepsStatuses whether some check keeps its status for that reason
 * @param counts whether it has lasted so long that the targets are taken for gone, but for ready Pods
 * @param isUnconfirmed whether another replica might hear more
 */
public record Silence(boolean keepsStatuses, boolean counts, boolean isUnconfirmed) {
    static final Silence NONE = new Silence(false, false, false);
}
