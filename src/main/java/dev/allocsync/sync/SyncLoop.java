package dev.allocsync.sync;

import com.google.common.primitives.Longs;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import dev.allocsync.probe.Probes;
import dev.allocsync.resolve.SelfService;
import dev.allocsync.threads.Daemons;
import dev.allocsync.threads.Uptime;
import dev.allocsync.threads.WorkloadLog;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one thread that writes instances to Consul, so that a late probe result can never follow a removal. It takes
 * whatever has queued up and never waits to fill a batch. Other threads reach it through the mailbox alone.
 */
public final class SyncLoop {
    private static final Logger LOG = LoggerFactory.getLogger(SyncLoop.class);
    private static final Duration TICK = Duration.ofMillis(500);

    private final Mailbox mailbox = new Mailbox();
    private final Round.Parts parts;
    private final Roster roster;
    private final Reader reader;
    private final HealthReads health;
    private final Thread thread = new Thread(this::run, "sync");
    private final Map<WorkloadKey, Desired> declared = new HashMap<>();
    private Token token;
    private long nextTick;
    private volatile boolean stopping;

    /** @param exists whether the cache of resources has the workload; it must not block */
    public SyncLoop(
            SyncSettings settings,
            ConsulClient client,
            Registry registry,
            Probes probes,
            SyncStatuses board,
            Predicate<WorkloadKey> exists) {
        HostVetting hosts = new HostVetting(
                settings.install().checkTargets(), () -> mailbox.post(mail -> mail.hostsChanged = true));
        parts = new Round.Parts(
                settings, client, registry, new View(settings.install().clusterId()), probes, hosts, board);
        roster = new Roster(
                exists,
                key -> new RunningProbes(
                        probes, registry.probesNetwork(), () -> mailbox.post(mail -> mail.probed.add(key))));
        reader = new Reader(registry, parts.view(), settings);
        health = new HealthReads(reader, roster);
        token = client.operatorToken();
    }

    /** @param self what the operator's own service should be */
    public void start(Desired self) {
        declare(Declaration.standalone(SelfService.KEY, self));
        Daemons.start("health-watch", new HealthWatch(parts.registry(), mailbox));
        thread.start();
    }

    public void declare(Declaration declaration) {
        mailbox.post(mail -> mail.declarations.put(declaration.key(), completed(declaration)));
    }

    private Declaration completed(Declaration part) {
        if (part.complete()) {
            declared.put(part.key(), part.desired());
            return part;
        }
        Map<String, Resolved> all = new LinkedHashMap<>();
        Stream.of(declared.getOrDefault(part.key(), Desired.NOTHING), part.desired())
                .flatMap(desired -> desired.allocations().stream())
                .forEach(resolved -> all.put(resolved.allocation().name(), resolved));
        all.keySet().removeAll(part.gone());
        Desired whole = new Desired(
                List.copyOf(all.values()),
                part.desired().problems(),
                part.desired().notices());
        return completed(new Declaration(
                part.key(), part.version(), whole, true, Set.of(), part.registeredNames(), part.access()));
    }

    /** Removes the entries of those workloads, unless one has appeared meanwhile. */
    public void removeOrphans(Set<WorkloadKey> keys) {
        mailbox.post(mail -> mail.orphans.addAll(keys));
    }

    /** Finishes the writes under way and removes the operator's own service. False if the time ran out. */
    public boolean stop(Duration wait) throws InterruptedException {
        stopping = true;
        mailbox.post(mail -> {});
        thread.join(Math.max(1, wait.toMillis()));
        return !thread.isAlive();
    }

    private void run() {
        try {
            while (!stopping) {
                absorb(mailbox.take(nextDuty()));
                try {
                    work();
                } catch (RuntimeException fault) {
                    LOG.error("Unexpected failure; starting again from what Consul holds", fault);
                    reader.fail(new ConsulFailure(
                            ConsulFailure.Kind.UNAVAILABLE, "unexpected failure, see the operator's log"));
                }
                reader.outage().ifPresent(this::publishOutage);
            }
            roster.find(SelfService.KEY).ifPresent(this::removeSelf);
        } catch (InterruptedException stopped) {
            Thread.currentThread().interrupt();
        }
    }

    private long nextDuty() {
        if (reader.outage().isPresent()) {
            return Math.min(reader.due(), nextTick);
        }
        return roster.hasWaiting() ? 0 : Longs.min(reader.due(), nextTick, roster.nextRetry(), health.due());
    }

    private void absorb(Mailbox.Mail mail) {
        mail.declarations.values().forEach(roster::track);
        mail.orphans.forEach(roster::trackOrphan);
        roster.enqueue(mail.probed);
        if (mail.hostsChanged) {
            roster.all().stream().filter(Tracked::namesHosts).forEach(roster::enqueue);
        }
        if (mail.healthChanged) {
            health.noteChange();
        }
    }

    private void work() {
        health.beginPass();
        if (Uptime.now() >= Math.min(nextTick, reader.outage().isEmpty() ? roster.nextRetry() : Uptime.NEVER)) {
            tick();
        }
        if (Uptime.now() >= reader.due()) {
            resync();
        }
        if (reader.outage().isEmpty() && Uptime.now() >= health.due()) {
            health.freshen();
        }
        if (reader.outage().isEmpty() && roster.hasWaiting()) {
            playRound();
        }
    }

    private void tick() {
        nextTick = Uptime.in(TICK);
        if (!token.equals(parts.client().operatorToken())) {
            reader.readAtOnce();
        }
        // First, so that those who hear of a withdrawal can see what it leaves.
        parts.board().count(parts.view());
        roster.forgetObsolete(parts.view()).forEach(parts.board()::withdraw);
        roster.enqueueRetries(Uptime.now());
        // Only from a view that can be trusted, since tokens are logged out on its word.
        if (reader.isCurrent()) {
            roster.marksInUse(parts.view()).ifPresent(parts.board()::marksInUse);
        }
    }

    private void resync() {
        long start = Uptime.now();
        boolean afresh =
                reader.outage().isPresent() || !token.equals(parts.client().operatorToken());
        token = parts.client().operatorToken();
        if (reader.read(token)) {
            health.noteFullRead();
            parts.hosts().refresh();
            for (Tracked one : roster.all()) {
                one.viewWasRead(start);
                if (afresh) {
                    one.setbacks.clear();
                }
                roster.enqueue(one);
            }
            parts.board().count(parts.view());
            parts.board().resynced();
        }
    }

    private void playRound() {
        try {
            Round round = new Round(parts, token, health::freshen);
            while (roster.hasWaiting() && !round.isFull()) {
                round.add(roster.takeNext());
            }
            if (reader.outage().isEmpty()) {
                round.finish().forEach(roster::enqueue);
            }
            for (Tracked one : round.players()) {
                roster.noteRetryOf(one);
                if (one.awaitsRead()) {
                    reader.hurry();
                    reader.readAgainAt(one.lateWriteUntil());
                }
            }
        } catch (ConsulFailure failure) {
            reader.fail(failure);
        }
    }

    /** The read that ends the outage queues every workload again. */
    private void publishOutage(ConsulFailure failure) {
        roster.clearQueue();
        roster.all()
                .forEach(one ->
                        parts.board().publishDoubt(one.declaration(), failure.problem(), "Consul cannot be read"));
    }

    private void removeSelf(Tracked self) {
        if (self.declaration().desired().allocations().isEmpty()) {
            return;
        }
        if (self.awaitsRead()) {
            reader.read(token);
        }
        List<Change.Deregister> removals = parts.view().entriesOf(SelfService.KEY).stream()
                .map(Change.Deregister::new)
                .toList();
        WorkloadLog.of(SelfService.KEY, () -> self.record(parts.registry().write(removals, token), parts.settings()));
    }
}
