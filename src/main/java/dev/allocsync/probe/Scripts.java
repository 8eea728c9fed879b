package dev.allocsync.probe;

import dev.allocsync.model.Probe;
import java.util.concurrent.CompletableFuture;

/** Runs script checks in their containers. */
@FunctionalInterface
public interface Scripts {
    /** For an install without the {@code exec} feature. */
    Scripts NONE = script -> CompletableFuture.completedFuture(new NotStarted("script checks are off"));

    /**
     * Starts the script without blocking. The implementation enforces the script's timeout, since it alone can tell a
     * slow script from one that never began. The future is cancelled when its outcome is no longer wanted; if it
     * fails, the script counts as not started.
     */
    CompletableFuture<Outcome> run(Probe.Script script);

    sealed interface Outcome {}

    record Exited(int code, String output) implements Outcome {}

    /** It began, and did not end within its timeout. */
    record TimedOut() implements Outcome {}

    /** Its program or its container is not there to run. */
    record Missing(String why) implements Outcome {}

    /** Says nothing of the container's health, so the check keeps its status. */
    record NotStarted(String why) implements Outcome {}
}
