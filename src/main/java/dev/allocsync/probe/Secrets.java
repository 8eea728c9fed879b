package dev.allocsync.probe;

import dev.allocsync.api.SecretKeyRef;
import dev.allocsync.model.Target;
import java.util.concurrent.CompletableFuture;

/** Gives checks the values of their Secrets. */
@FunctionalInterface
public interface Secrets {
    /** For an install without the {@code secrets} feature. */
    Secrets NONE = (namespace, reference, target, wasRefused) ->
            CompletableFuture.completedFuture(new Withheld("the feature secrets is off"));

    /**
     * Does not block, and the answer always comes.
     *
     * @param target where the value would be sent
     * @param wasRefused whether the target has just refused the last value, so that a newer one is worth a look
     */
    CompletableFuture<Answer> valueOf(String namespace, SecretKeyRef reference, Target target, boolean wasRefused);

    sealed interface Answer {}

    /** @param text fit for a header */
    record Value(String text) implements Answer {
        @Override
        public String toString() {
            return "a secret";
        }
    }

    /** Says nothing of the target's health, so the check keeps its status. */
    record Withheld(String why) implements Answer {}
}
