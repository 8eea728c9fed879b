package dev.allocsync.e2e.faults;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.allocsync.e2e.rig.Json;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * The oracle's rule that a wanted instance never leaves the catalog or loses its health. It guards what is wanted and
 * what has been promised: a promise begins when the catalog shows a wanted, healthy instance passing, and ends when the
 * user takes the instance away, moves it or makes it unready. It holds through a rename.
 */
final class Promises {
    private static final Pattern ID = Pattern.compile("_allocsync-(s\\d+)-[abc]-(m\\d+)-[0-9a-f]{24}");

    private final Journal journal;
    private final Map<Subject, Instant> lastKept = new HashMap<>();
    private final List<Gap> gaps = new ArrayList<>();

    private final Map<Subject, Shape> wanted = new HashMap<>();

    private String nodeInTrouble = "";
    private int given;
    private int takenByRestores;

    /** One service of one allocation, under whatever name. */
    record Subject(String slot, String member, String lifeTag) {
        boolean isNamedIn(String text) {
            return ID.matcher(text)
                    .results()
                    .anyMatch(id -> id.group(1).equals(slot) && id.group(2).equals(member));
        }
    }

    /** What it should look like now. After a restore an agent may sync an instance with only some of its checks. */
    private record Shape(String service, int checks) {}

    /** The promise was kept at {@code after} and broken by {@code before}. */
    record Gap(Subject subject, Instant after, Instant before, List<String> seen) {}

    Promises(Journal journal) {
        this.journal = journal;
    }

    static boolean isOfAnApp(String instanceId) {
        return ID.matcher(instanceId).matches();
    }

    synchronized void want(List<App> apps) {
        wanted.clear();
        for (App app : apps) {
            for (App.Member member : Iterables.filter(app.members(), App.Member::isHealthy)) {
                app.slots()
                        .forEach(slot -> wanted.put(
                                new Subject(slot.id(), member.name(), member.lifeTag()),
                                new Shape(slot.service(), slot.probes().size() + (app.pods() ? 1 : 0))));
            }
        }
        lastKept.keySet().retainAll(wanted.keySet());
    }

    /** Nothing is promised of that node's Pods, until this is called with no name. Its agent may lose them, or put old ones back. */
    synchronized void suspendFor(String node) {
        nodeInTrouble = node;
        lastKept.keySet().removeIf(this::isSuspended);
    }

    private boolean isSuspended(Subject subject) {
        return Site.nodeOf(subject.member()).equals(nodeInTrouble);
    }

    /**
     * @param checks all checks at one moment, by node and instance ID
     * @param asked a time before that moment
     * @param afterRestore whether this is the first look at a restored snapshot
     */
    synchronized void judge(Map<String, List<JsonNode>> checks, Instant asked, boolean afterRestore) {
        for (Subject subject : Sets.filter(wanted.keySet(), one -> !isSuspended(one))) {
            Collection<List<JsonNode>> instances =
                    Maps.filterKeys(checks, subject::isNamedIn).values();
            List<List<JsonNode>> passing = instances.stream()
                    .filter(own -> own.stream()
                            .allMatch(check -> check.path("Status").asText().equals("passing")))
                    .toList();
            Shape shape = requireNonNull(wanted.get(subject));
            boolean current = passing.stream()
                    .filter(own -> own.size() >= shape.checks())
                    .flatMap(List::stream)
                    .filter(check -> check.path("ServiceName").asText().equals(shape.service()))
                    .anyMatch(check -> Json.strings(check.path("ServiceTags")).contains(subject.lifeTag()));
            Instant kept = lastKept.remove(subject);
            if (current || (kept != null && !afterRestore && !passing.isEmpty())) {
                lastKept.put(subject, asked);
                given += kept == null ? 1 : 0;
            } else if (kept != null && afterRestore) {
                takenByRestores++;
            } else if (kept != null) {
                List<String> seen = instances.stream()
                        .flatMap(List::stream)
                        .map(check -> check.path("CheckID").asText() + " "
                                + check.path("Status").asText() + " " + check.path("Output"))
                        .toList();
                gaps.add(new Gap(subject, kept, Instant.now(), seen));
                journal.note("no passing instance of " + subject + ": " + seen);
            }
        }
    }

    synchronized boolean coverAllWanted() {
        return lastKept.keySet().equals(wanted.keySet());
    }

    synchronized List<Gap> gaps() {
        return List.copyOf(gaps);
    }

    synchronized int given() {
        return given;
    }

    synchronized int takenByRestores() {
        return takenByRestores;
    }
}
