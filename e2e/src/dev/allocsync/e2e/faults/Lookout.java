package dev.allocsync.e2e.faults;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import dev.allocsync.e2e.rig.Json;
import java.net.http.HttpResponse;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;

/** Follows the catalog with consistent blocking reads, past the proxy. It guards whether a restore is under way. */
final class Lookout {
    private final Site site;
    private final Promises promises;
    private final Strangers strangers;

    /** Odd while a restore is under way. */
    private final AtomicInteger era = new AtomicInteger();

    private int judgedEra;
    private long index;
    private int looks;
    private int straddlingLooks;

    Lookout(Site site, Promises promises, Strangers strangers) {
        this.site = site;
        this.promises = promises;
        this.strangers = strangers;
    }

    /** Waits a second at most for a change. One read gives every check of every node, so it shows one moment. */
    void look() {
        int began = era.get();
        Instant asked = Instant.now();
        Optional<HttpResponse<String>> answer = site.datacenter()
                .tryGet("/v1/health/state/any?consistent&wait=1s&index=" + (began == judgedEra ? index : 0));
        if (answer.isEmpty() || began % 2 == 1 || era.get() != began) {
            Pace.pause(50);
            return;
        }
        index = answer.get().headers().firstValueAsLong("X-Consul-Index").orElse(0);
        List<JsonNode> checks = Json.parse(answer.get().body()).valueStream().toList();
        // An instance that moves is on two nodes for a moment, and each copy has checks of its own.
        promises.judge(
                checks.stream()
                        .collect(groupingBy(check -> check.path("Node").asText() + "/"
                                + check.path("ServiceID").asText())),
                asked,
                began != judgedEra);
        strangers.judge(checks.stream()
                .collect(groupingBy(check -> check.path("ServiceID").asText())));
        straddlingLooks += straddles(checks) ? 1 : 0;
        judgedEra = began;
        looks++;
    }

    void duringRestore(Runnable restore) {
        era.incrementAndGet();
        restore.run();
        era.incrementAndGet();
    }

    /** The looks in which some service of a workload was on several nodes. */
    int straddlingLooks() {
        return straddlingLooks;
    }

    int looks() {
        return looks;
    }

    private static boolean straddles(List<JsonNode> checks) {
        return checks.stream()
                .filter(check -> Promises.isOfAnApp(check.path("ServiceID").asText()))
                .collect(groupingBy(
                        check -> check.path("ServiceName").asText(),
                        mapping(check -> check.path("Node").asText(), toSet())))
                .values()
                .stream()
                .anyMatch(nodes -> nodes.size() > 1);
    }
}
