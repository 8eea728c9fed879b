package dev.allocsync.threads;

import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import org.slf4j.MDC;

/** Makes log lines carry the workload that they are about. */
public final class WorkloadLog {
    private WorkloadLog() {}

    public static MDC.MDCCloseable enter(WorkloadKey key) {
        return MDC.putCloseable("workload", Text.oneLine(key.toString()));
    }

    public static void of(WorkloadKey key, Runnable work) {
        try (MDC.MDCCloseable unused = enter(key)) {
            work.run();
        }
    }
}
