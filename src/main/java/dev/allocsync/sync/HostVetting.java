package dev.allocsync.sync;

import static java.util.Objects.requireNonNullElse;

import dev.allocsync.model.Check;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.probe.Lookups;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Holds the host names that checks probe against the allowed targets, by what they resolve to. Lookups run on threads
 * of their own, and it guards their answers.
 */
final class HostVetting {
    private final CheckTargets targets;
    private final Runnable onNews;
    /** Apart from the refreshes, so that no backlog of those holds up a new instance. */
    private final Lookups firstLookups = new Lookups();

    private final Lookups refreshes = new Lookups();
    private final Map<String, Answer> answers = new ConcurrentHashMap<>();
    private final Set<String> underWay = ConcurrentHashMap.newKeySet();
    private final Map<String, WorkloadKey> used = new HashMap<>();

    private enum Answer {
        AWAITED,
        ALLOWED,
        REFUSED
    }

    HostVetting(CheckTargets targets, Runnable onNews) {
        this.targets = targets;
        this.onNews = onNews;
    }

    static boolean namesHosts(Desired desired) {
        return desired.instances()
                .flatMap(instance -> instance.checks().stream())
                .anyMatch(check -> !hostOf(check).isEmpty());
    }

    /** Looks up again the names that were used since the last time, and forgets the rest. */
    void refresh() {
        answers.keySet().retainAll(used.keySet());
        used.forEach((host, workload) -> lookUp(workload, host, refreshes));
        used.clear();
    }

    /** A new check that is not allowed holds its instance back. One that is registered already turns critical. */
    Desired vet(WorkloadKey workload, Desired desired, View view) {
        return new Desired(
                desired.allocations().stream()
                        .map(resolved -> vet(workload, resolved, view))
                        .toList(),
                desired.problems(),
                desired.notices());
    }

    private Resolved vet(WorkloadKey workload, Resolved resolved, View view) {
        List<Problem> problems = new ArrayList<>(resolved.problems());
        List<Instance> instances = new ArrayList<>();
        for (Instance instance : resolved.instances()) {
            List<Check> checks = instance.checks().stream()
                    .flatMap(check -> vet(workload, check, view.owned(instance.id()), problems).stream())
                    .toList();
            if (checks.size() == instance.checks().size()) {
                instances.add(instance.withChecks(checks));
            }
        }
        return new Resolved(
                resolved.allocation(),
                instances,
                resolved.held() || instances.size() < resolved.instances().size(),
                problems,
                resolved.text());
    }

    private Optional<Check> vet(WorkloadKey workload, Check check, @Nullable Entry entry, List<Problem> problems) {
        String host = hostOf(check);
        Answer answer = host.isEmpty() ? Answer.ALLOWED : answerFor(workload, host);
        boolean isLive = entry != null && entry.check(check.id()) != null;
        if (answer == Answer.ALLOWED || (answer == Answer.AWAITED && isLive)) {
            return Optional.of(check);
        }
        String refusal = Text.quote(host) + " resolves to an address that ALLOCSYNC_CHECK_TARGETS does not allow";
        problems.add(
                answer == Answer.REFUSED
                        ? new Problem(Reason.INVALID_SPEC, check.field() + ": " + refusal)
                        : new Problem(Reason.PROGRESSING, check.field() + ": looking up " + Text.quote(host)));
        return Optional.of(check.barred(refusal))
                .filter(barred -> isLive || (entry != null && entry.check(barred.id()) != null));
    }

    private Answer answerFor(WorkloadKey workload, String host) {
        used.put(host, workload);
        Answer answer = answers.putIfAbsent(host, Answer.AWAITED);
        if (answer == null) {
            lookUp(workload, host, firstLookups);
        }
        return requireNonNullElse(answer, Answer.AWAITED);
    }

    private void lookUp(WorkloadKey workload, String host, Lookups lookups) {
        if (underWay.add(host)) {
            CompletableFuture<Void> unused = lookups.of(workload, host)
                    .thenApply(found -> found.stream().allMatch(targets::allows) ? Answer.ALLOWED : Answer.REFUSED)
                    // With nothing to reach, the check fails by itself. A refusal stands until the name resolves.
                    .exceptionally(unknown -> answers.get(host) == Answer.REFUSED ? Answer.REFUSED : Answer.ALLOWED)
                    .thenAccept(answer -> note(host, answer));
        }
    }

    private void note(String host, Answer answer) {
        Answer before = answers.put(host, answer);
        underWay.remove(host);
        if (before != answer) {
            onNews.run();
        }
    }

    private static String hostOf(Check check) {
        return check.probe() instanceof Probe.Network probe
                        && !probe.target().trusted()
                        && !Hosts.isIp(probe.target().host())
                ? probe.target().host()
                : "";
    }
}
