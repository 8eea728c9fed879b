package dev.allocsync.sync;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.allocsync.model.Check;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Text;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Holds the host names that checks probe against the allowed targets, by what they resolve to. */
final class HostVetting {
    private final Step step;
    private final Map<String, Host> hosts = new LinkedHashMap<>();

    private enum Answer {
        AWAITED,
        ALLOWED,
        REFUSED
    }

    private static final class Host {
        final Set<AllocationState> users = new LinkedHashSet<>();
        Answer answer = Answer.AWAITED;
        boolean isBeingLookedUp;
    }

    HostVetting(Step step) {
        this.step = step;
    }

    /** Looks up again the names that are in use, and forgets the rest. */
    void refresh() {
        hosts.forEach((name, host) -> host.users.removeIf(user -> !names(user.desired, name::equals)));
        hosts.values().removeIf(host -> host.users.isEmpty() && !host.isBeingLookedUp);
        hosts.forEach((name, host) -> lookUp(name, host, true));
    }

    /**
     * Returns the allocations that the answer changes something for.
     *
     * @param addresses empty if the name does not resolve
     */
    Set<AllocationState> lookedUp(String name, List<InetAddress> addresses) {
        Host host = requireNonNull(hosts.get(name));
        Answer before = host.answer;
        host.isBeingLookedUp = false;
        // With nothing to reach, the check fails by itself. A refusal stands until the name resolves.
        if (!addresses.isEmpty() || before != Answer.REFUSED) {
            host.answer = addresses.stream().allMatch(step.settings.install().checkTargets()::allows)
                    ? Answer.ALLOWED
                    : Answer.REFUSED;
        }
        return host.answer == before ? Set.of() : host.users;
    }

    /** A new check that is not allowed holds its instance back. One that is registered already turns critical. */
    Resolved vet(AllocationState allocation, Resolved resolved, List<Entry> entries) {
        if (!names(resolved, host -> true)) {
            return resolved;
        }
        Set<String> live = entries.stream()
                .flatMap(entry -> entry.checks().stream())
                .map(Entry.CheckState::id)
                .collect(toSet());
        List<Problem> problems = new ArrayList<>(resolved.problems());
        List<Instance> instances = new ArrayList<>();
        for (Instance instance : resolved.instances()) {
            List<Check> checks = instance.checks().stream()
                    .flatMap(check -> vet(allocation, check, live, problems).stream())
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
                resolved.text(),
                List.of());
    }

    private Optional<Check> vet(AllocationState allocation, Check check, Set<String> live, List<Problem> problems) {
        String name = hostOf(check);
        Answer answer = name.isEmpty() ? Answer.ALLOWED : answerFor(allocation, name);
        if (answer == Answer.ALLOWED || (answer == Answer.AWAITED && live.contains(check.id()))) {
            return Optional.of(check);
        }
        String refusal = Text.quote(name) + " resolves to an address that ALLOCSYNC_CHECK_TARGETS does not allow";
        problems.add(
                answer == Answer.REFUSED
                        ? new Problem(Reason.INVALID_SPEC, check.field() + ": " + refusal)
                        : new Problem(Reason.PROGRESSING, check.field() + ": looking up " + Text.quote(name)));
        return Optional.of(check.barred(refusal))
                .filter(barred -> live.contains(check.id()) || live.contains(barred.id()));
    }

    private Answer answerFor(AllocationState allocation, String name) {
        Host host = hosts.computeIfAbsent(name, unused -> new Host());
        host.users.add(allocation);
        if (host.answer == Answer.AWAITED) {
            lookUp(name, host, false);
        }
        return host.answer;
    }

    private void lookUp(String name, Host host, boolean isRefresh) {
        if (!host.isBeingLookedUp) {
            host.isBeingLookedUp = true;
            step.emit(new Effect.LookUp(host.users.iterator().next().workload.key, name, isRefresh));
        }
    }

    private static boolean names(@Nullable Resolved resolved, Predicate<String> which) {
        for (Instance instance : resolved == null ? List.<Instance>of() : resolved.instances()) {
            for (Check check : instance.checks()) {
                String name = hostOf(check);
                if (!name.isEmpty() && which.test(name)) {
                    return true;
                }
            }
        }
        return false;
    }

    private static String hostOf(Check check) {
        return check.probe() instanceof Probe.Network probe
                        && !probe.target().trusted()
                        && !Hosts.isIp(probe.target().host())
                ? probe.target().host()
                : "";
    }
}
