package dev.allocsync.probe;

import dev.allocsync.model.GoDuration;
import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Text;
import dev.allocsync.model.Verdict;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Reads a script's outcome as Consul does: exit 0 passes, 1 warns, the rest and a timeout are critical. */
final class ScriptProbe {
    private static final int OUTPUT_BYTES = 4096;
    private static final Duration TIME_TO_START = Duration.ofMinutes(2);

    private ScriptProbe() {}

    static CompletableFuture<Result> run(Scripts scripts, Probe.Script script) {
        CompletableFuture<Scripts.Outcome> outcome = scripts.run(script);
        // Without a bound, one lost answer would end this check's probes for good.
        long limit = script.schedule().timeout().plus(TIME_TO_START).toMillis();
        CompletableFuture<Result> result = outcome.thenApply(one -> resultOf(one, script))
                .completeOnTimeout(notStarted("no answer"), limit, TimeUnit.MILLISECONDS)
                .exceptionally(failure -> notStarted(Text.causeOf(failure)));
        var unused = result.whenComplete((found, failure) -> outcome.cancel(false));
        return result;
    }

    private static Result resultOf(Scripts.Outcome outcome, Probe.Script script) {
        if (outcome instanceof Scripts.NotStarted notStarted) {
            return notStarted(notStarted.why());
        }
        if (outcome instanceof Scripts.Missing missing) {
            return critical(Verdict.NOT_STARTED + missing.why());
        }
        if (outcome instanceof Scripts.Exited exited) {
            Health status = switch (exited.code()) {
                case 0 -> Health.PASSING;
                case 1 -> Health.WARNING;
                default -> Health.CRITICAL;
            };
            String cause = "exit code " + exited.code();
            return new Result(
                    status,
                    exited.output().isBlank() ? cause : Text.cut(exited.output(), OUTPUT_BYTES),
                    cause,
                    Result.Contact.UNTRIED);
        }
        return critical("the script did not end within "
                + GoDuration.format(script.schedule().timeout()));
    }

    private static Result critical(String cause) {
        return new Result(Health.CRITICAL, cause, cause, Result.Contact.UNTRIED);
    }

    private static Result notStarted(String why) {
        return Result.unknown(Verdict.NOT_STARTED + why);
    }
}
