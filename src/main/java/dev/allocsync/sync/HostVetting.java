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
import dev.allocsync.threads.Daemons;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.jspecify.annotations.Nullable;

/**
 * Holds the host names that checks probe against the allowed targets, by what they resolve to. Lookups run on threads
 * of their own, and it guards their answers.
 */
final class HostVetting {
    private final CheckTargets targets;
    private final Runnable onNews;
    /** Apart from the refreshes, so that no backlog of those holds up a new instance. */
    private final Executor firstLookups = pool();

    private final Executor refreshes = pool();
    private final Map<String, Answer> answers = new ConcurrentHashMap<>();
    private final Set<String> underWay = ConcurrentHashMap.newKeySet();
    private final Set<String> used = new HashSet<>();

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
        answers.keySet().retainAll(used);
        used.forEach(host -> lookUp(host, refreshes));
        used.clear();
    }

    /** A new check that is not allowed holds its instance back. One that is registered already turns critical. */
    Desired vet(Desired desired, View view) {
        return new Desired(
                desired.allocations().stream()
                        .map(resolved -> vet(resolved, view))
                        .toList(),
                desired.problems(),
                desired.notices());
    }

    private Resolved vet(Resolved resolved, View view) {
        List<Problem> problems = new ArrayList<>(resolved.problems());
        List<Instance> instances = new ArrayList<>();
        for (Instance instance : resolved.instances()) {
            List<Check> checks = instance.checks().stream()
                    .flatMap(check -> vet(check, view.owned(instance.id()), problems).stream())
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

    private Optional<Check> vet(Check check, @Nullable Entry entry, List<Problem> problems) {
        String host = hostOf(check);
        Answer answer = host.isEmpty() ? Answer.ALLOWED : answerFor(host);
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

    private Answer answerFor(String host) {
        used.add(host);
        Answer answer = answers.putIfAbsent(host, Answer.AWAITED);
        if (answer == null) {
            lookUp(host, firstLookups);
        }
        return requireNonNullElse(answer, Answer.AWAITED);
    }

    private static Executor pool() {
        return Executors.newFixedThreadPool(4, Daemons.named("dns-%d"));
    }

    private void lookUp(String host, Executor lookups) {
        if (underWay.add(host)) {
            lookups.execute(() -> {
                Answer answer = resolve(host);
                Answer before = answers.put(host, answer);
                underWay.remove(host);
                if (before != answer) {
                    onNews.run();
                }
            });
        }
    }

    private Answer resolve(String host) {
        try {
            return Arrays.stream(InetAddress.getAllByName(host)).allMatch(targets::allows)
                    ? Answer.ALLOWED
                    : Answer.REFUSED;
        } catch (UnknownHostException unknown) {
            // There is nothing to reach, so the check fails by itself. A refusal stands until the name resolves again.
            return answers.get(host) == Answer.REFUSED ? Answer.REFUSED : Answer.ALLOWED;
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
