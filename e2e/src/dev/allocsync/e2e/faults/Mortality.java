package dev.allocsync.e2e.faults;

import java.time.Duration;
import java.time.Instant;

/** Kills the mortal target and brings it back, over and over, whatever faults hold the user up. Closing leaves it alive. */
final class Mortality implements AutoCloseable {
    /** Longer than any check's bound. */
    static final Duration DEAD_FOR = Changes.LONGEST_INTERVAL.plus(Deaths.SECOND.multipliedBy(2));

    private final Targets targets;
    private final Oracle oracle;
    private final Journal journal;
    private final Loop loop;
    private Duration turnAt = Duration.ZERO;
    private boolean isDead;

    Mortality(Targets targets, Oracle oracle, Journal journal) {
        this.targets = targets;
        this.oracle = oracle;
        this.journal = journal;
        loop = new Loop(FairClock.BEAT.toMillis(), this::turnIfDue);
    }

    @Override
    public void close() {
        loop.close();
        if (isDead) {
            turn();
        }
    }

    private void turnIfDue() {
        if (oracle.clock().now().compareTo(turnAt) >= 0) {
            turn();
        }
    }

    private void turn() {
        isDead = !isDead;
        if (isDead) {
            targets.killMortal();
            oracle.deaths().targetDied(Targets.MORTAL, Instant.now());
        } else {
            oracle.deaths().targetReturns(Targets.MORTAL, Instant.now());
            targets.reviveMortal();
        }
        journal.note(Targets.MORTAL + (isDead ? " dies" : " returns"));
        turnAt = oracle.clock().now().plus(isDead ? DEAD_FOR : Changes.LONGEST_INTERVAL);
    }
}
