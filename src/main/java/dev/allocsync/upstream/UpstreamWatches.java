package dev.allocsync.upstream;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Comparators;
import com.google.common.collect.HashMultimap;
import com.google.common.collect.SetMultimap;
import com.google.common.collect.Sets;
import dev.allocsync.consul.BlockingQuery;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Discovery;
import dev.allocsync.model.Upstream;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.threads.Daemons;
import dev.allocsync.threads.Pause;
import dev.allocsync.threads.SerialTask;
import dev.allocsync.threads.Uptime;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Guards one watch for each distinct upstream, shared by its users. Consul allows a client few connections, so only the
 * first watches get a blocking query each. The rest are read in turn whenever anything in their datacenter changes.
 */
final class UpstreamWatches {
    private static final int MAX_BLOCKING = 48;
    private static final int MAX_DATACENTERS = 4;
    private static final Duration SHORTEST_REST = Duration.ofMillis(500);

    private final Discovery discovery;
    private final Duration interval;
    private final Consumer<WorkloadKey> onChange;
    private final Map<Upstream.Query, Watch> watches = new LinkedHashMap<>();
    private final SetMultimap<WorkloadKey, Upstream.Query> followed = HashMultimap.create();
    private final Map<String, List<BlockingQuery>> datacenters = new HashMap<>();
    private final Set<String> changed = ConcurrentHashMap.newKeySet();
    private final SerialTask rounds = new SerialTask(Daemons.pool("watch-rounds", 1), this::readRound);
    private final Pause rest;
    private final Pause nextFullRound;

    private final class Watch {
        final Upstream.Query query;
        final Set<WorkloadKey> users = ConcurrentHashMap.newKeySet();
        volatile @Nullable BlockingQuery blocking;
        volatile @Nullable QueryResult result;

        Watch(Upstream.Query query) {
            this.query = query;
        }

        void tell(QueryResult next) {
            if (!next.equals(result)) {
                result = next;
                users.forEach(onChange);
            }
        }

        /** A read that ends after the watch got its own query is older than that query's answer. */
        synchronized void tellFromRound(QueryResult next) {
            if (blocking == null) {
                tell(next);
            }
        }

        synchronized void block() {
            blocking = discovery.watch(
                    query,
                    passing -> tell(QueryResult.of(passing)),
                    failure -> tell(QueryResult.failed(failure.problem())));
        }
    }

    /** @param onChange must not block */
    UpstreamWatches(Discovery discovery, Duration interval, Consumer<WorkloadKey> onChange) {
        this.discovery = discovery;
        this.interval = interval;
        this.onChange = onChange;
        rest = new Pause(interval);
        nextFullRound = new Pause(interval);
    }

    synchronized int size() {
        return watches.size();
    }

    /** As the operator's token sees it. Empty until Consul has first answered or failed. */
    synchronized Optional<QueryResult> resultOf(Upstream.Query query) {
        return Optional.ofNullable(watches.get(query)).map(watch -> watch.result);
    }

    /** Replaces what the workload follows. */
    synchronized void follow(WorkloadKey user, Set<Upstream.Query> queries) {
        Set<Upstream.Query> before = followed.replaceValues(user, queries);
        if (before.equals(queries)) {
            return;
        }
        queries.forEach(
                query -> watches.computeIfAbsent(query, Watch::new).users.add(user));
        for (Upstream.Query query : Sets.difference(before, queries)) {
            Watch watch = requireNonNull(watches.get(query));
            watch.users.remove(user);
            if (watch.users.isEmpty()) {
                watches.remove(query);
                Optional.ofNullable(watch.blocking).ifPresent(BlockingQuery::close);
            }
        }
        shareConnections();
    }

    private void shareConnections() {
        List<Watch> waiting = inRounds();
        waiting.stream().limit(MAX_BLOCKING - (watches.size() - waiting.size())).forEach(Watch::block);
        Set<String> needed = inRounds().stream()
                .map(watch -> watch.query.datacenter())
                .distinct()
                .limit(MAX_DATACENTERS)
                .collect(toSet());
        for (String datacenter : Set.copyOf(Sets.difference(datacenters.keySet(), needed))) {
            requireNonNull(datacenters.remove(datacenter)).forEach(BlockingQuery::close);
        }
        for (String datacenter : needed) {
            datacenters.computeIfAbsent(
                    datacenter,
                    unused -> discovery.watchDatacenter(datacenter, () -> {
                        changed.add(datacenter);
                        rounds.ask();
                    }));
            rounds.ask();
        }
    }

    private synchronized List<Watch> inRounds() {
        return watches.values().stream().filter(watch -> watch.blocking == null).toList();
    }

    /** Rounds take a third of the time at most, however much changes. */
    private Optional<Duration> readRound() {
        boolean full = nextFullRound.isOver();
        Set<String> due = rest.isOver() ? Set.copyOf(changed) : Set.of();
        changed.removeAll(due);
        List<Watch> all = inRounds();
        long start = Uptime.now();
        read(all.stream()
                .filter(watch -> full || watch.result == null || due.contains(watch.query.datacenter()))
                .toList());
        Duration took = Duration.ofNanos(Uptime.now() - start);
        if (full) {
            nextFullRound.restart(Comparators.max(interval, took.multipliedBy(2)));
        }
        if (full || !due.isEmpty()) {
            rest.restart(Comparators.max(SHORTEST_REST, took.multipliedBy(2)));
        }
        return all.isEmpty()
                ? Optional.empty()
                : Optional.of(
                        changed.isEmpty()
                                ? nextFullRound.remaining()
                                : Comparators.min(rest.remaining(), nextFullRound.remaining()));
    }

    /** A datacenter that does not answer costs one timeout a round. */
    private void read(List<Watch> those) {
        Map<String, QueryResult> outages = new HashMap<>();
        for (Watch watch : those) {
            QueryResult result = outages.get(watch.query.datacenter());
            try {
                result = result != null ? result : QueryResult.of(discovery.read(watch.query));
            } catch (ConsulFailure failure) {
                result = QueryResult.failed(failure.problem());
                if (failure.isOutage()) {
                    outages.put(watch.query.datacenter(), result);
                }
            }
            watch.tellFromRound(result);
        }
    }
}
