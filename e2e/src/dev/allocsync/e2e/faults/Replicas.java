package dev.allocsync.e2e.faults;

import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import dev.allocsync.e2e.rig.ApiRelay;
import dev.allocsync.e2e.rig.Child;
import dev.allocsync.e2e.rig.Operator;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** The operator's replicas and their kubelet, which restarts one that has exited. It guards their processes. */
final class Replicas {
    private static final int KILLED = 137;
    private static final Pattern REPLACED =
            Pattern.compile("Lost the lease|Another process has taken over|a standby that can takes over");

    private final List<Operator> all;
    private final Map<Operator, ApiRelay> relays = new HashMap<>();
    private final Map<Operator, Integer> logRead = new HashMap<>();
    private final List<Instant> exits = new ArrayList<>();

    /** When a leader was killed or paused. */
    private final RangeSet<Instant> stops = TreeRangeSet.create();

    /** @param newRelay gives each its own way to the API server */
    Replicas(List<Operator> all, Supplier<ApiRelay> newRelay) {
        this.all = all;
        for (Operator replica : all) {
            ApiRelay relay = newRelay.get();
            relays.put(replica, relay);
            replica.set(
                            "KUBECONFIG",
                            relay.reroute(Path.of(replica.setting("KUBECONFIG")))
                                    .toString())
                    .launch();
        }
    }

    List<Operator> all() {
        return all;
    }

    ApiRelay relayOf(Operator replica) {
        return relays.get(replica);
    }

    /** The only good reasons to exit are our SIGKILL and a lost lease. Returns whether there was one to restart. */
    synchronized boolean restartExited(Journal journal) {
        int before = exits.size();
        for (Operator replica : all) {
            if (!replica.isAlive()) {
                int code = replica.awaitExit();
                String log = judgeLog(replica, journal);
                journal.note("replica " + all.indexOf(replica) + " exited with " + code);
                if (code != KILLED && !(code == 1 && REPLACED.matcher(log).find())) {
                    journal.violation(
                            "operator crashed",
                            "exit code " + code + " after " + log.substring(Math.max(0, log.length() - 2000)));
                }
                exits.add(Instant.now());
                replica.launch();
            }
        }
        return exits.size() > before;
    }

    synchronized void judgeLogs(Journal journal) {
        all.forEach(replica -> judgeLog(replica, journal));
    }

    synchronized int restarts() {
        return exits.size();
    }

    synchronized boolean exitedBetween(Instant from, Instant to) {
        return exits.stream().anyMatch(exit -> exit.isAfter(from) && exit.isBefore(to));
    }

    /** Whether a replica was paused, was killed or exited in that time. */
    synchronized boolean stoppedBetween(Instant from, Instant to) {
        return stops.intersects(Range.closed(from, to)) || exitedBetween(from, to);
    }

    synchronized void kill(Operator replica) {
        Instant from = Instant.now();
        signal(replica, Child::close);
        stops.add(Range.closed(from, Instant.now()));
    }

    void pause(Operator replica, long millis) {
        Instant from = Instant.now();
        if (signal(replica, Child::pause)) {
            synchronized (this) {
                stops.add(Range.closed(from, Instant.now().plusMillis(millis)));
            }
            Pace.pause(millis);
            signal(replica, Child::resume);
        }
    }

    /** False if it had exited. */
    private synchronized boolean signal(Operator replica, Consumer<Child> signal) {
        try {
            signal.accept(replica.process());
            return true;
        } catch (IllegalStateException exited) {
            return false;
        }
    }

    /** Never call it while a replica is paused. */
    Operator awaitLeader() {
        return Site.await(() -> all.stream()
                .filter(Replicas::leads)
                .findAny()
                .orElseThrow(() -> new NoSuchElementException("No replica leads")));
    }

    /** Whether one of those has its caches filled, so that it can take the Lease when that runs out. */
    boolean hasReady(Predicate<Operator> among) {
        return all.stream().filter(among).anyMatch(Replicas::isReady);
    }

    private static boolean isReady(Operator replica) {
        try {
            return replica.get("/readyz").statusCode() == 200;
        } catch (UncheckedIOException starting) {
            return false;
        }
    }

    static boolean leads(Operator replica) {
        try {
            return replica.metric("allocsync_leader") == 1;
        } catch (UncheckedIOException | NoSuchElementException starting) {
            return false;
        }
    }

    private String judgeLog(Operator replica, Journal journal) {
        String whole = replica.log();
        String fresh = whole.substring(Math.min(whole.length(), logRead.getOrDefault(replica, 0)));
        logRead.put(replica, whole.length());
        int at = fresh.indexOf("Unexpected failure");
        if (at >= 0) {
            journal.violation("operator crashed", fresh.substring(at, Math.min(fresh.length(), at + 2000)));
        }
        return fresh;
    }
}
