package dev.allocsync.e2e.faults;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Range;
import com.google.common.collect.Sets;
import dev.allocsync.e2e.rig.Json;
import java.net.http.HttpResponse;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;

/** Follows the catalog with consistent blocking reads, past the proxy. It guards whether a restore is under way. */
final class Lookout {
    private final Site site;
    private final Oracle oracle;
    private final Strangers strangers;

    /** Odd while a restore is under way. */
    private final AtomicInteger era = new AtomicInteger();

    private volatile Range<Instant> lastRestore = Range.singleton(Instant.EPOCH);
    private ListMultimap<Subject, Look.Copy> lastSeen = ImmutableListMultimap.of();
    private int judgedEra;
    private long index;
    private int looks;
    private int straddlingLooks;

    Lookout(Site site, Oracle oracle, Strangers strangers) {
        this.site = site;
        this.oracle = oracle;
        this.strangers = strangers;
    }

    /** Waits briefly for a change, since it is sure of the time only to within that wait. One read gives every check of every node, so it shows one moment. */
    void look() {
        int began = era.get();
        Instant asked = Instant.now();
        Range<Instant> restore = lastRestore;
        Optional<HttpResponse<String>> answer = site.datacenter()
                .tryGet("/v1/health/state/any?consistent&wait=200ms&index=" + (began == judgedEra ? index : 0));
        if (answer.isEmpty() || began % 2 == 1 || era.get() != began) {
            Pace.pause(50);
            return;
        }
        index = answer.get().headers().firstValueAsLong("X-Consul-Index").orElse(0);
        List<JsonNode> checks = Json.parse(answer.get().body()).valueStream().toList();
        Look look = Look.of(Range.closed(asked, Instant.now()), checks);
        oracle.see(look, began != judgedEra);
        if (began != judgedEra) {
            oracle.excuses().restored(changedIn(look), restore);
        }
        // On a starved machine Consul may take an agent for dead that no fault has touched.
        Look.failedAgents(checks).forEach(machine -> oracle.excuses().agentInTrouble(machine, look.when()));
        strangers.judge(checks.stream()
                .collect(groupingBy(check -> check.path("ServiceID").asText())));
        straddlingLooks += straddles(look) ? 1 : 0;
        lastSeen = look.copies();
        judgedEra = began;
        looks++;
    }

    void duringRestore(Runnable restore) {
        era.incrementAndGet();
        Instant began = Instant.now();
        restore.run();
        lastRestore = Range.closed(began, Instant.now());
        oracle.excuses().consulAway(lastRestore);
        era.incrementAndGet();
    }

    /** The looks in which some service of a workload was on several nodes. */
    int straddlingLooks() {
        return straddlingLooks;
    }

    int looks() {
        return looks;
    }

    private Set<Subject> changedIn(Look look) {
        return Sets.union(lastSeen.keySet(), look.copies().keySet()).stream()
                .filter(subject -> !Set.copyOf(lastSeen.get(subject))
                        .equals(Set.copyOf(look.copies().get(subject))))
                .collect(toSet());
    }

    private static boolean straddles(Look look) {
        return look.copies().values().stream()
                .collect(groupingBy(Look.Copy::service, mapping(Look.Copy::node, toSet())))
                .values()
                .stream()
                .anyMatch(nodes -> nodes.size() > 1);
    }
}
