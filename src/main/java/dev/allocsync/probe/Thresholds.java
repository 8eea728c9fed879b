package dev.allocsync.probe;

import dev.allocsync.model.Health;
import dev.allocsync.model.Schedule;
import dev.allocsync.model.Verdict;

/**
 * A check's verdict and its run of like results, counted up to its threshold. As in Consul, a warning counts as a
 * success.
 */
record Thresholds(Verdict verdict, int successes, int failures) {

    static Thresholds startingAt(Health status) {
        return new Thresholds(new Verdict(status, "", false), 0, 0);
    }

    Thresholds after(Result result, Schedule schedule) {
        Health found = result.status();
        Health status = verdict.status();
        if (found == null) {
            return new Thresholds(new Verdict(status, result.output(), false), successes, failures);
        }
        if (found != Health.CRITICAL) {
            int run = Math.min(successes + 1, schedule.successBeforePassing());
            boolean stands = run >= schedule.successBeforePassing() || found == status;
            return new Thresholds(stands ? new Verdict(found, result.output(), true) : unchanged(), run, 0);
        }
        int run = Math.min(failures + 1, schedule.failuresBeforeCritical());
        Verdict next;
        if (run >= schedule.failuresBeforeCritical() || status == Health.CRITICAL) {
            next = new Verdict(Health.CRITICAL, result.output(), true);
        } else if (schedule.hasWarningStage() && run >= schedule.failuresBeforeWarning()) {
            next = new Verdict(Health.WARNING, result.output(), true);
        } else {
            next = unchanged();
        }
        return new Thresholds(next, 0, run);
    }

    private Verdict unchanged() {
        return new Verdict(verdict.status(), verdict.known() ? verdict.output() : "", true);
    }
}
