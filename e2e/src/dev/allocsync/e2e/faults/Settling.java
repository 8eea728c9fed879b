package dev.allocsync.e2e.faults;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Stopwatch;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.collect.Multisets;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Mode;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The oracle's rules for the time after the faults. Its patience is counted in resyncs, so a slow machine gets more. */
final class Settling {
    /** Enough for the operator to notice a watch that has died unseen. */
    private static final int MOST_RESYNCS = 90;

    private static final int QUIET_RESYNCS = 3;

    private final Site site;
    private final Strangers strangers;
    private final Traffic traffic;
    private final Journal journal;

    record Finding(String check, String detail) {}

    Settling(Site site, Strangers strangers, Traffic traffic, Journal journal) {
        this.site = site;
        this.strangers = strangers;
        this.traffic = traffic;
        this.journal = journal;
    }

    /** Reports what is still found after {@link #MOST_RESYNCS}, and returns whether there was nothing. */
    boolean await(Supplier<List<Finding>> search) {
        ResyncCount resyncs = new ResyncCount(site.replicas());
        Stopwatch waited = Stopwatch.createStarted();
        while (true) {
            boolean last = resyncs.read() >= MOST_RESYNCS || waited.elapsed().compareTo(Site.PATIENCE) > 0;
            List<Finding> findings = Site.await(search);
            if (findings.isEmpty() || last) {
                findings.forEach(finding -> journal.violation(finding.check(), finding.detail()));
                return findings.isEmpty();
            }
            Pace.pause(300);
        }
    }

    List<Finding> differencesFrom(List<App> apps) {
        List<Finding> findings = new ArrayList<>();
        List<Instance> instances = site.instances();
        strangers.judge(instances);
        Multiset<Listing> wanted = HashMultiset.create(
                apps.stream().flatMap(app -> app.listings(site.ports())).toList());
        if (site.spreads()) {
            wanted.addAll(Ballast.listings());
        }
        Multiset<Listing> listed = HashMultiset.create(instances.stream()
                .filter(instance -> !strangers.has(instance))
                .map(Listing::of)
                .toList());
        if (!wanted.equals(listed)) {
            findings.add(new Finding(
                    "Consul differs from the specs",
                    "lacks " + Multisets.difference(wanted, listed) + ", and has "
                            + Multisets.difference(listed, wanted)));
        }
        for (Instance instance : site.mode() == Mode.NODES ? instances : List.<Instance>of()) {
            boolean isPod = apps.stream()
                    .anyMatch(app -> app.pods() && instance.workload().endsWith("/" + app.name()));
            String node = Site.nodeOf(instance.allocation());
            boolean hasAgent = isPod
                    && site.machines().stream()
                            .anyMatch(machine -> machine.name().equals(node));
            if (!strangers.has(instance) && !instance.node().startsWith(hasAgent ? node : site.firstNode())) {
                findings.add(new Finding("Consul differs from the specs", instance + " is on " + instance.node()));
            }
        }
        for (JsonNode workload : workloads()) {
            String name = workload.at("/metadata/name").asText();
            if (!name.equals(Ballast.NAME)
                    && apps.stream().noneMatch(app -> app.name().equals(name))) {
                findings.add(new Finding("finalizer hangs", name + " " + workload.path("status")));
            } else if (!isReady(workload)) {
                findings.add(new Finding("workload not Ready", name + " " + workload.path("status")));
            }
        }
        return findings;
    }

    /** Finds nothing only if {@link #QUIET_RESYNCS} pass without a write to Consul or to a workload. */
    Supplier<List<Finding>> writes() {
        return new Supplier<>() {
            private List<String> before = List.of();
            private ResyncCount since = new ResyncCount(site.replicas());
            private String change = "no resync has ended";

            @Override
            public List<Finding> get() {
                boolean longEnough = since.read() >= QUIET_RESYNCS;
                List<String> now = Stream.concat(
                                Stream.of(traffic.writes() + " writes to Consul"),
                                workloads().stream()
                                        .map(workload ->
                                                workload.at("/metadata/name").asText() + " at "
                                                        + workload.at("/metadata/resourceVersion")
                                                                .asText()))
                        .toList();
                if (!now.equals(before)) {
                    change = before + " became " + now;
                    before = now;
                    since = new ResyncCount(site.replicas());
                } else if (longEnough) {
                    return List.of();
                }
                return List.of(new Finding("writes go on", change));
            }
        };
    }

    private List<JsonNode> workloads() {
        return site.namespace().workloadResources().list().getItems().stream()
                .map(Json::of)
                .toList();
    }

    private static boolean isReady(JsonNode workload) {
        return workload.at("/status/observedGeneration").asLong()
                        == workload.at("/metadata/generation").asLong()
                && workload.at("/status/conditions")
                        .valueStream()
                        .anyMatch(condition -> condition.path("type").asText().equals("Ready")
                                && condition.path("status").asText().equals("True"));
    }
}
