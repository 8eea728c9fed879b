package dev.allocsync.sync.desired;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.SetMultimap;
import dev.allocsync.model.Check;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Target;
import dev.allocsync.model.Text;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.EntryView;
import dev.allocsync.sync.step.Step;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Holds the host names that checks probe against the allowed targets, by what they resolve to. */
public final class HostVetting {
    private final Step step;

    /** The allocations that probe each name. Some may have ceased to since the last refresh. */
    private final SetMultimap<String, AllocationKey> users = LinkedHashMultimap.create();

    /** Lacks a name until its first lookup has ended. */
    private final Map<String, Answer> answers = new HashMap<>();

    private final Set<String> beingLookedUp = new HashSet<>();

    private enum Answer {
        AWAITED,
        ALLOWED,
        REFUSED
    }

    public HostVetting(Step step) {
        this.step = step;
    }

    /** Looks up the allocation's names that are new. */
    public void follow(AllocationKey allocation, Resolved desired) {
        for (String name : namesIn(desired)) {
            users.put(name, allocation);
            if (!answers.containsKey(name)) {
                lookUp(name, false);
            }
        }
    }

    /** Looks up again the names that are in use, and forgets the rest. */
    public void refresh(DeclaredWorkloads declared) {
        users.entries().removeIf(use -> !namesIn(declared.of(use.getValue())).contains(use.getKey()));
        answers.keySet().retainAll(users.keySet());
        users.keySet().forEach(name -> lookUp(name, true));
    }

    /**
     * Returns the allocations that the answer changes something for.
     *
     * @param addresses empty if the name does not resolve
     */
    public List<AllocationKey> lookedUp(String name, List<InetAddress> addresses) {
        beingLookedUp.remove(name);
        Answer before = answerFor(name);
        // With nothing to reach, the check fails by itself. A refusal stands until the name resolves.
        if (!addresses.isEmpty() || before != Answer.REFUSED) {
            answers.put(
                    name,
                    addresses.stream().allMatch(step.settings().install().checkTargets()::allows)
                            ? Answer.ALLOWED
                            : Answer.REFUSED);
        }
        return answerFor(name) == before ? List.of() : List.copyOf(users.get(name));
    }

    /** A new check that is not allowed holds its instance back. One that is registered already turns critical. */
    public Resolved vet(Resolved resolved, List<EntryView> entries) {
        if (namesIn(resolved).isEmpty()) {
            return resolved;
        }
        Set<String> live = entries.stream()
                .flatMap(one -> one.entry().checks().stream())
                .map(Entry.CheckState::id)
                .collect(toSet());
        List<Problem> problems = new ArrayList<>(resolved.problems());
        List<Instance> instances = new ArrayList<>();
        boolean held = resolved.held();
        for (Instance instance : resolved.instances()) {
            List<Check> checks = instance.checks().stream()
                    .flatMap(check -> vet(check, live, problems).stream())
                    .toList();
            if (checks.size() == instance.checks().size()) {
                instances.add(instance.withChecks(checks));
            } else {
                held |= entries.isEmpty()
                        || entries.stream()
                                .anyMatch(one -> mayReplace(
                                        instance.definition(), one.entry().definition()));
            }
        }
        return new Resolved(
                resolved.allocation(),
                instances,
                held,
                resolved.unwritten(),
                problems,
                resolved.text(),
                resolved.namesakes());
    }

    /** An entry of a service that has left the spec need not wait for an instance that is held back. */
    private static boolean mayReplace(Definition next, Definition old) {
        return next.name().equalsIgnoreCase(old.name()) || next.port() == old.port();
    }

    private Optional<Check> vet(Check check, Set<String> live, List<Problem> problems) {
        String name = hostOf(check);
        Answer answer = name.isEmpty() ? Answer.ALLOWED : answerFor(name);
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

    private Answer answerFor(String name) {
        return answers.getOrDefault(name, Answer.AWAITED);
    }

    private void lookUp(String name, boolean isRefresh) {
        if (beingLookedUp.add(name)) {
            step.emit(new Effect.LookUp(users.get(name).iterator().next().workload(), name, isRefresh));
        }
    }

    private static List<String> namesIn(@Nullable Resolved resolved) {
        List<String> names = new ArrayList<>(0);
        for (Instance instance : resolved == null ? List.<Instance>of() : resolved.instances()) {
            for (Check check : instance.checks()) {
                String name = hostOf(check);
                if (!name.isEmpty()) {
                    names.add(name);
                }
            }
        }
        return names;
    }

    private static String hostOf(Check check) {
        Target target = check.probe() instanceof Probe.Periodic probe
                ? probe.onNetwork().map(Probe.Network::target).orElse(null)
                : null;
        return target != null && !target.trusted() && !Hosts.isIp(target.host()) ? target.host() : "";
    }
}
