package dev.allocsync.resolve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparing;
import static java.util.Comparator.naturalOrder;
import static java.util.Comparator.nullsLast;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;
import static java.util.stream.Collectors.toUnmodifiableSet;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Sets;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Check;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Health;
import dev.allocsync.model.Install;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Text;
import dev.allocsync.model.Traffic;
import dev.allocsync.model.Variables;
import dev.allocsync.model.WorkloadKey;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns the allocations of one version of a spec into instances, and keeps them up to date: a step costs as much as the
 * allocations that it changes. An allocation for which there is no room waits, and meanwhile keeps what it has in
 * Consul. Not for several threads at once.
 */
public final class Resolver {
    private static final int MAX_INSTANCES = 20_000;
    private static final int MAX_PROBES_PER_SECOND = 5_000;
    private static final int MAX_TEXT = 32 * 1024 * 1024;
    private static final String TOO_MUCH_TEXT = "more than 32 MiB of tags, meta and checks";

    private final WorkloadSpec spec;
    private final String maintenance;
    private final List<ServiceTemplate> services = new ArrayList<>();

    /** Those that need a feature which is off. They register nothing, but what they have registered is still probed. */
    private final List<ServiceTemplate> disabled = new ArrayList<>(0);

    private final List<Problem> specProblems = new ArrayList<>();
    private final NameRule names;
    private final Notices notices;
    private final int instancesEach;
    private final int checksEach;

    /** The bytes of one allocation's text, as far as the spec tells. */
    private long specText;

    /** How many allocations the limits allow, and what more of them would give. */
    private int limit;

    private String excess;

    private final Map<String, Resolved> known = new LinkedHashMap<>();

    /** Those that wait for room, in their order. Pods that await the readiness gate are exempt from the limits. */
    private final Set<String> waiting = new LinkedHashSet<>();

    private final Set<String> waitingExempt = new LinkedHashSet<>();

    /** Of those that are resolved: how many count towards the limits, and their text. */
    private int counted;

    private long text;

    public Resolver(Install install, WorkloadKey workload, WorkloadSpec spec) {
        this(install, workload, spec, new AllowedNames(install, workload));
    }

    public Resolver(Install install, WorkloadKey workload, WorkloadSpec spec, NameRule names) {
        this.names = names;
        this.spec = spec;
        maintenance = spec.maintenance().isBlank() ? install.policy().maintenance() : spec.maintenance();
        List<String> ofFields = new ArrayList<>();
        for (int i = 0; i < spec.services().size(); i++) {
            FieldParser parser = new FieldParser(install, workload);
            ServiceTemplate service = new ServiceTemplate(install, workload, spec, i, parser);
            service.constantName()
                    .filter(name -> !name.isEmpty())
                    .flatMap(name -> service.refusalUnder(names, name))
                    .ifPresent(parser::add);
            specProblems.addAll(parser.problems());
            if (parser.problems().isEmpty()) {
                services.add(service);
                specText += service.instancesEach() * parser.bytes();
                ofFields.addAll(parser.notices());
            } else if (Iterables.all(parser.problems(), problem -> problem.reason() == Reason.FEATURE_DISABLED)) {
                disabled.add(service);
            }
        }
        dropTwins();
        notices = new Notices(install, spec, services, ofFields);
        instancesEach =
                services.stream().mapToInt(ServiceTemplate::instancesEach).sum();
        checksEach = services.stream()
                .mapToInt(service -> service.instancesEach()
                        * (service.checks().size() + (service.followsReadiness() && !isListed() ? 1 : 0)))
                .sum();
        double probes = services.stream()
                .mapToDouble(service -> service.instancesEach()
                        * service.checks().stream()
                                .mapToDouble(CheckTemplate::probesPerSecond)
                                .sum())
                .sum();
        int byProbes = (int) ((MAX_PROBES_PER_SECOND + 0.499) / probes);
        // A service with a mistake may still have its instances in Consul.
        int mostEach = instancesEach + spec.services().size() - services.size();
        int byInstances = mostEach == 0 ? Integer.MAX_VALUE : MAX_INSTANCES / mostEach;
        limit = Math.min(byInstances, byProbes);
        excess = byInstances <= byProbes ? "more than 20,000 instances" : "more than 5,000 probes a second";
    }

    /** How many instances an allocation gives at most. */
    public int instancesEach() {
        return instancesEach;
    }

    /** Those that the source of the allocations must find values for. */
    public Variables variables() {
        return new Variables(Stream.concat(services.stream(), disabled.stream())
                .flatMap(service -> service.uses().stream())
                .map(Template.Use::name)
                .filter(name -> !name.startsWith(Variables.LABEL))
                .collect(toUnmodifiableSet()));
    }

    /** How many checks an allocation gives at most. */
    public int checksEach() {
        return checksEach;
    }

    /** The bytes of heap that the text of an instance takes, on average. */
    public long textEach() {
        return Math.max(specText, text / Math.max(1, counted)) / Math.max(1, instancesEach);
    }

    public Desired resolve(List<Allocation> all) {
        return resolve(all, null);
    }

    /** Everything at once, whatever memory it takes. */
    public Desired resolve(List<Allocation> all, @Nullable Problem blocked) {
        retain(all);
        return completed(update(all, blocked, allocations -> Optional.empty(), 0));
    }

    /** Forgets all allocations but these, and returns the names of the others. */
    public Set<String> retain(List<Allocation> all) {
        return remove(
                Set.copyOf(Sets.difference(known.keySet(), new HashSet<>(Lists.transform(all, Allocation::name)))));
    }

    /** Returns the names that were known. The room that they leave is used by the next update. */
    public Set<String> remove(Set<String> names) {
        Set<String> gone = names.stream().filter(known::containsKey).collect(toSet());
        for (String name : gone) {
            Resolved before = requireNonNull(known.remove(name));
            if (!waiting.remove(name) && !waitingExempt.remove(name)) {
                count(before, -1);
            }
        }
        return gone;
    }

    /**
     * Returns the allocations whose result has changed, with all problems and notices of the workload as a whole.
     *
     * @param changed those that may be new or different, each with all its namesakes
     * @param blocked why none may be registered
     * @param memory claims the memory for that many allocations, or says why it cannot
     * @param registered how many allocations Consul is known to hold, which go on if not all fit in memory
     */
    public Desired update(
            List<Allocation> changed,
            @Nullable Problem blocked,
            IntFunction<Optional<Problem>> memory,
            int registered) {
        Map<String, Resolved> changes = new LinkedHashMap<>();
        if (blocked != null) {
            holdAll(changes);
        }
        take(changed, changes);
        List<Problem> problems = new ArrayList<>();
        if (blocked == null) {
            problems.addAll(admit(memory, registered, changes));
        } else {
            problems.add(blocked);
        }
        problems.addAll(specProblems);
        return new Desired(List.copyOf(changes.values()), List.copyOf(problems), notices.current());
    }

    /** The result of the last update, with every allocation. */
    public Desired completed(Desired last) {
        return new Desired(List.copyOf(known.values()), last.problems(), last.notices());
    }

    /** Whether {@code onUpdate} accepts that status of a check so named. A name with variables may be any. */
    public boolean mayAccept(String service, String check, Health status) {
        return services.stream().anyMatch(template -> template.mayAccept(service, check, status));
    }

    /** The names that the valid services have on these allocations, as far as they can be told. */
    public Set<String> serviceNamesOn(List<Allocation> allocations) {
        List<Allocation> some = allocations.subList(0, Math.min(allocations.size(), limit));
        return services.stream().flatMap(service -> service.namesOn(some)).collect(toSet());
    }

    /** What is resolved stays so. The rest joins the queue oldest first, since those are likely to be registered. */
    private void take(List<Allocation> changed, Map<String, Resolved> changes) {
        List<Resolved> held = new ArrayList<>();
        Multimaps.index(changed, Allocation::name).asMap().forEach((name, group) -> {
            List<Allocation> namesakes =
                    group.stream().map(one -> one.drained(maintenance)).toList();
            Resolved before = known.get(name);
            if (before != null && allocationsOf(before).equals(namesakes)) {
                return;
            }
            if (before != null && !isWaiting(name)) {
                count(before, -1);
                count(put(resolveNamesakes(namesakes), changes), 1);
            } else {
                held.add(put(holding(namesakes, List.of()), changes));
            }
        });
        held.sort(comparing(Resolver::startOf, nullsLast(naturalOrder())));
        held.forEach(this::enqueue);
    }

    /** Resolves those that wait, as far as there is room, and says why any is left. A list goes whole or not at all. */
    private List<Problem> admit(IntFunction<Optional<Problem>> memory, int registered, Map<String, Resolved> changes) {
        int room = text > MAX_TEXT ? 0 : Math.max(0, limit - counted);
        int allowed = isListed() && waiting.size() > room ? 0 : Math.min(waiting.size(), room);
        boolean overLimit = allowed < waiting.size();
        int resolved = resolvedCount();
        int more = allowed + waitingExempt.size();
        Optional<Problem> noMemory = memory.apply(resolved + more);
        if (noMemory.isPresent()) {
            more = isListed() ? 0 : Math.max(0, Math.min(more, registered - resolved));
            if (memory.apply(resolved + more).isPresent()) {
                more = 0;
            }
        }
        for (; more > 0 && allowed > 0 && text <= MAX_TEXT; more--, allowed--) {
            admitFirst(waiting, changes);
        }
        for (; more > 0 && !waitingExempt.isEmpty(); more--) {
            admitFirst(waitingExempt, changes);
        }
        if (text > MAX_TEXT && isListed()) {
            holdAll(changes);
            limit = 0;
            excess = TOO_MUCH_TEXT;
            overLimit = true;
        }
        boolean tooMuchText = text > MAX_TEXT && !waiting.isEmpty();
        return Stream.concat(
                        overLimit || tooMuchText
                                ? Stream.of(overLimit(tooMuchText ? TOO_MUCH_TEXT : excess))
                                : Stream.empty(),
                        noMemory.stream())
                .toList();
    }

    private void admitFirst(Set<String> queue, Map<String, Resolved> changes) {
        String name = queue.iterator().next();
        queue.remove(name);
        count(put(resolveNamesakes(allocationsOf(requireNonNull(known.get(name)))), changes), 1);
    }

    private void holdAll(Map<String, Resolved> changes) {
        if (resolvedCount() == 0) {
            return;
        }
        for (Resolved before : List.copyOf(known.values())) {
            if (!isWaiting(before.allocation().name())) {
                count(before, -1);
                enqueue(put(holding(allocationsOf(before), List.of()), changes));
            }
        }
    }

    private Resolved put(Resolved resolved, Map<String, Resolved> changes) {
        known.put(resolved.allocation().name(), resolved);
        changes.put(resolved.allocation().name(), resolved);
        return resolved;
    }

    private void enqueue(Resolved held) {
        String name = held.allocation().name();
        (awaitsGate(held) ? waiting : waitingExempt).remove(name);
        (awaitsGate(held) ? waitingExempt : waiting).add(name);
    }

    /** @param sign 1 to add it to the totals, -1 to take it out */
    private void count(Resolved resolved, int sign) {
        if (!awaitsGate(resolved)) {
            counted += sign;
            text += (long) sign * resolved.text();
        }
        notices.count(resolved, sign);
    }

    private boolean isWaiting(String name) {
        return waiting.contains(name) || waitingExempt.contains(name);
    }

    /** How many allocations do not wait for room. */
    public int resolvedCount() {
        return known.size() - waiting.size() - waitingExempt.size();
    }

    private boolean isListed() {
        return !spec.allocations().isEmpty();
    }

    private Resolved resolveNamesakes(List<Allocation> namesakes) {
        if (namesakes.size() > 1) {
            return refused(namesakes, "has the name of another allocation");
        }
        Allocation allocation = namesakes.get(0);
        if (allocation.name().getBytes(UTF_8).length > 512) {
            return refused(namesakes, "has a name longer than 512 bytes");
        }
        Map<String, Instance> instances = new LinkedHashMap<>();
        Set<String> twins = new HashSet<>();
        List<Problem> problems = new ArrayList<>();
        List<Check> unwritten = new ArrayList<>(0);
        int ownText = 0;
        for (ServiceTemplate service : services) {
            try {
                for (Scope scope : service.scopesOf(allocation)) {
                    Instance instance = service.instance(scope);
                    requireRightTo(instance.definition().name(), service);
                    ownText += scope.text();
                    Instance twin = instances.putIfAbsent(instance.id(), instance);
                    if (twin != null) {
                        twins.add(instance.id());
                        throw Mistake.on(
                                allocation, service.field(), "gives it the same name and port as " + twin.field());
                    }
                }
            } catch (Mistake mistake) {
                problems.add(mistake.problem());
                unwritten.addAll(mistake.soundChecks());
            }
        }
        instances.keySet().removeAll(twins);
        disabled.forEach(service -> unwritten.addAll(service.soundChecksOn(allocation)));
        boolean held = !problems.isEmpty() || !specProblems.isEmpty();
        FirstHand.problemOf(allocation, !instances.isEmpty()).ifPresent(problems::add);
        weightMistakeOf(allocation).ifPresent(problems::add);
        return new Resolved(
                allocation,
                List.copyOf(instances.values()),
                held,
                List.copyOf(unwritten),
                problems.stream().distinct().toList(),
                ownText,
                List.of());
    }

    /** Such a weight is ignored. */
    private static Optional<Problem> weightMistakeOf(Allocation allocation) {
        String text = allocation.traffic().weight();
        if (text.isEmpty() || allocation.traffic().ownWeight() != null) {
            return Optional.empty();
        }
        return Optional.of(Mistake.on(
                        allocation,
                        allocation.origin() instanceof Origin.Listed listed
                                ? "allocations[" + listed.index() + "].weight"
                                : Traffic.WEIGHT_ANNOTATION,
                        "has the weight " + Text.quote(text) + ", which is not a number from 1 to 65535"
                                + (text.equals("0") ? "; to drain it, use " + Traffic.MAINTENANCE_ANNOTATION : ""))
                .problem());
    }

    private void requireRightTo(String name, ServiceTemplate service) {
        if (service.constantName().isEmpty()) {
            service.refusalUnder(names, name).ifPresent(refusal -> {
                throw new Mistake(refusal);
            });
        }
    }

    /** Neither of two services with one name and port is applied: there is no telling which the user meant. */
    private void dropTwins() {
        Map<String, ServiceTemplate> first = new HashMap<>();
        for (ServiceTemplate service : List.copyOf(services)) {
            ServiceTemplate twin = service.nameAndPort()
                    .map(key -> first.putIfAbsent(key, service))
                    .orElse(null);
            if (twin != null) {
                specProblems.add(Problem.invalid(service.field(), "has the same name and port as " + twin.field()));
                services.removeAll(List.of(service, twin));
            }
        }
    }

    private Problem overLimit(String what) {
        return Problem.at(
                isListed() ? Reason.INVALID_SPEC : Reason.ALLOCATION_UNRESOLVED,
                "services",
                "on " + known.size() + " allocations they give " + what
                        + (isListed() ? "" : ", so " + waiting.size() + " must wait") + "; split the workload");
    }

    private static Resolved refused(List<Allocation> namesakes, String cause) {
        return holding(
                namesakes,
                namesakes.stream()
                        .map(one -> Mistake.on(one, nameFieldOf(one), cause).problem())
                        .distinct()
                        .toList());
    }

    private static String nameFieldOf(Allocation allocation) {
        return allocation.origin() instanceof Origin.Listed listed
                ? "allocations[" + listed.index() + "].name"
                : "spec";
    }

    private static Resolved holding(List<Allocation> namesakes, List<Problem> problems) {
        return new Resolved(
                namesakes.get(0),
                List.of(),
                true,
                List.of(),
                problems,
                0,
                List.copyOf(namesakes.subList(1, namesakes.size())));
    }

    private static List<Allocation> allocationsOf(Resolved resolved) {
        return Stream.concat(Stream.of(resolved.allocation()), resolved.namesakes().stream())
                .toList();
    }

    private static boolean awaitsGate(Resolved resolved) {
        return !resolved.allocation().origin().gatedPod().isEmpty();
    }

    private static @Nullable Instant startOf(Resolved resolved) {
        return resolved.allocation().origin() instanceof Origin.Pod pod ? pod.startedAt() : null;
    }
}
