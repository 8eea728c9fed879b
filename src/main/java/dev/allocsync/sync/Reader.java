package dev.allocsync.sync;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Comparators;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.threads.Backoff;
import dev.allocsync.threads.Uptime;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Decides when Consul is read, and fills the view. A read that fails is an outage, in which nothing is written. */
final class Reader {
    private static final Logger LOG = LoggerFactory.getLogger(Reader.class);
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(10);

    private final Registry registry;
    private final View view;
    private final SyncSettings settings;
    private @Nullable ConsulFailure outage;
    private int failures;
    private long due;
    private long restUntil;
    private long secondLook = Uptime.NEVER;

    Reader(Registry registry, View view, SyncSettings settings) {
        this.registry = registry;
        this.view = view;
        this.settings = settings;
    }

    Optional<ConsulFailure> outage() {
        return Optional.ofNullable(outage);
    }

    /** Whether there has been a read, and the last one succeeded. */
    boolean isCurrent() {
        return restUntil > 0 && outage == null;
    }

    long due() {
        return outage == null ? Math.min(due, Math.max(secondLook, restUntil)) : due;
    }

    /** Adds a read at that time. A write that was given up on may land until then, and undo a newer one. */
    void readAgainAt(long time) {
        if (time > Uptime.now() && (secondLook == Uptime.NEVER || time > secondLook)) {
            secondLook = time;
        }
    }

    /** Brings the next read forward, yet leaves writes at least half of the time. */
    void hurry() {
        if (outage == null) {
            due = Math.min(due, restUntil);
        }
    }

    void readAtOnce() {
        due = 0;
    }

    /** False if it failed. */
    boolean read(Token token) {
        long start = Uptime.now();
        try {
            // A bad token fails the read here, and each round finds the mark cached.
            registry.writerMark(token);
            view.replace(registry.read());
        } catch (ConsulFailure failure) {
            fail(failure);
            return false;
        }
        if (outage != null) {
            LOG.info("Consul answers again");
        }
        outage = null;
        failures = 0;
        secondLook = start >= secondLook ? Uptime.NEVER : secondLook;
        long end = Uptime.now();
        restUntil = end + (end - start);
        due = Math.max(start + settings.interval().toNanos(), restUntil);
        return true;
    }

    /** The workloads whose health Consul has changed. */
    Set<WorkloadKey> readHealth() {
        try {
            List<Entry> changed = registry.changedHealth(view.allOwned());
            changed.forEach(view::put);
            return changed.stream().map(Entry::workload).collect(toSet());
        } catch (ConsulFailure failure) {
            fail(failure);
            return Set.of();
        }
    }

    void fail(ConsulFailure failure) {
        outage = failure;
        failures++;
        due = Uptime.in(Backoff.after(failures, Comparators.min(LONGEST_WAIT, settings.interval())));
        if (Backoff.isWorthLogging(failures)) {
            LOG.warn("Cannot read Consul, so nothing is changed: {}", failure.getMessage());
        }
    }
}
