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
        return new Thresholds(Verdict.unknown(status, ""), 0, 0);
    }

    Thresholds after(Result result, Schedule schedule) {
        Health found = result.status();
        Health status = verdict.status();
        if (found == null) {
            return new Thresholds(Verdict.unknown(status, result.output()), successes, failures);
        }
        if (found != Health.CRITICAL) {
            int run = Math.min(successes + 1, schedule.successBeforePassing());
            boolean stands = run >= schedule.successBeforePassing() || found == status;
            return new Thresholds(stands ? result.verdict(found) : unchanged(), run, 0);
        }
        int run = Math.min(failures + 1, schedule.failuresBeforeCritical());
        Verdict next;
        if (run >= schedule.failuresBeforeCritical() || status == Health.CRITICAL) {
            next = result.verdict(Health.CRITICAL);
        } else if (schedule.hasWarningStage() && run >= schedule.failuresBeforeWarning()) {
            next = result.verdict(Health.WARNING);
        } else {
            next = unchanged();
        }
        return new Thresholds(next, 0, run);
    }

    private Verdict unchanged() {
        return verdict.known() ? verdict : Verdict.known(verdict.status(), "");
    }
}
