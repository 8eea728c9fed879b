package dev.allocsync.sync;

import dev.allocsync.model.WorkloadKey;
import dev.allocsync.threads.Uptime;
import java.util.Set;

/** Decides when the health that Consul itself has found is read. That takes a fifth of the time at most, however much flaps. */
final class HealthReads {
    private final Reader reader;
    private final Roster roster;
    private long due = Uptime.NEVER;
    private long restUntil;
    private boolean fresh;

    HealthReads(Reader reader, Roster roster) {
        this.reader = reader;
        this.roster = roster;
    }

    long due() {
        return due;
    }

    void noteChange() {
        due = restUntil;
    }

    /** Health is read once at most in each pass of the loop. */
    void beginPass() {
        fresh = false;
    }

    void noteFullRead() {
        fresh = true;
    }

    /** Whether that changed anything. */
    boolean freshen() {
        due = Uptime.NEVER;
        if (fresh) {
            return false;
        }
        long start = Uptime.now();
        Set<WorkloadKey> changed = reader.readHealth();
        roster.enqueue(changed);
        fresh = true;
        restUntil = Uptime.now() + 4 * (Uptime.now() - start);
        return !changed.isEmpty();
    }
}
