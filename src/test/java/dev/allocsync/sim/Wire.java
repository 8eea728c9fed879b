package dev.allocsync.sim;

import dev.allocsync.consul.ConsulFailure;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** The way from one process to the model. It decides the fate of the next request, and tells of each write that lands. */
final class Wire {
    Fate fate = Fate.ANSWERED;

    /** Whether the sender held the Lease as it sent the request. */
    boolean mayWrite = true;

    /** Is given what lands a write that is late. */
    Consumer<Runnable> onLate = write -> {};

    /** Is told of each write that has landed, and whether that was one of instances. */
    Consumer<Boolean> onLanded = ofInstances -> {};

    enum Fate {
        ANSWERED,
        /** Nothing is sent. */
        REFUSED,
        LOST,
        ANSWER_LOST,
        /** A write lands after its sender has given up on it. */
        LATE
    }

    void read() throws ConsulFailure {
        if (fate != Fate.ANSWERED && fate != Fate.LATE) {
            throw failure();
        }
    }

    /** @param write returns false if its conditions do not hold, and it has changed nothing */
    void write(boolean isFenced, boolean ofInstances, BooleanSupplier write) throws ConsulFailure {
        if (!mayWrite && !isFenced) {
            throw new ConsulFailure(ConsulFailure.Kind.UNREACHABLE, "this replica does not hold the lease");
        }
        Consumer<Boolean> landed = onLanded;
        BooleanSupplier landing = () -> {
            boolean holds = write.getAsBoolean();
            if (holds) {
                landed.accept(ofInstances);
            }
            return holds;
        };
        if (fate == Fate.ANSWERED) {
            if (!landing.getAsBoolean()) {
                throw new ConsulFailure(ConsulFailure.Kind.OUT_OF_STEP, "index is stale");
            }
            return;
        }
        ConsulFailure failure = failure();
        Runnable unanswered = () -> {
            boolean unused = landing.getAsBoolean();
        };
        if (fate == Fate.ANSWER_LOST) {
            unanswered.run();
        } else if (fate == Fate.LATE) {
            onLate.accept(unanswered);
            fate = Fate.LOST;
        }
        throw failure;
    }

    private ConsulFailure failure() {
        return new ConsulFailure(
                fate == Fate.REFUSED ? ConsulFailure.Kind.UNREACHABLE : ConsulFailure.Kind.UNAVAILABLE, "no answer");
    }
}
