package dev.allocsync.resolve;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Install;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Mistake;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Turns the allocations of one version of a spec into instances. It remembers its last answer, so that one changed Pod
 * of thousands costs one resolving. Not for several threads at once.
 */
public final class Resolver {
    private static final int MAX_INSTANCES = 20_000;
    private static final int MAX_PROBES_PER_SECOND = 5_000;
    private static final int MAX_TEXT = 32 * 1024 * 1024;

    private final Install install;
    private final WorkloadSpec spec;
    private final List<ServiceTemplate> services = new ArrayList<>();
    private final List<Problem> specProblems = new ArrayList<>();
    private Map<String, Resolved> last = Map.of();

    public Resolver(Install install, WorkloadKey workload, WorkloadSpec spec) {
        this.install = install;
        this.spec = spec;
        for (int i = 0; i < spec.services().size(); i++) {
            Mistakes mistakes = new Mistakes();
            ServiceTemplate service = new ServiceTemplate(install, workload, spec, i, mistakes);
            specProblems.addAll(mistakes.problems());
            if (mistakes.problems().isEmpty()) {
                services.add(service);
            }
        }
        dropTwins();
    }

    public Desired resolve(List<Allocation> allocations) {
        if ((long) allocations.size() * spec.services().size() > MAX_INSTANCES) {
            return overLimit(allocations, "more than 20,000 instances");
        }
        double probes = checks().mapToDouble(CheckTemplate::probesPerSecond).sum();
        if (Math.round(allocations.size() * probes) > MAX_PROBES_PER_SECOND) {
            return overLimit(allocations, "more than 5,000 probes a second");
        }
        Multiset<String> names = HashMultiset.create(Lists.transform(allocations, Allocation::name));
        Map<String, Resolved> byName = Maps.newHashMapWithExpectedSize(allocations.size());
        List<Resolved> all = new ArrayList<>(allocations.size());
        long text = 0;
        for (Allocation allocation : allocations) {
            if (names.count(allocation.name()) > 1) {
                all.add(refused(allocation, "has the name of another allocation"));
                continue;
            }
            Resolved known = last.get(allocation.name());
            Resolved resolved = known != null && known.allocation().equals(allocation) ? known : resolve(allocation);
            byName.put(allocation.name(), resolved);
            all.add(resolved);
            text += resolved.text();
            if (text > MAX_TEXT) {
                return overLimit(allocations, "more than 32 MiB of tags, meta and checks");
            }
        }
        last = byName;
        return new Desired(all, specProblems, restartNotices(allocations));
    }

    private Resolved resolve(Allocation allocation) {
        if (allocation.name().getBytes(UTF_8).length > 512) {
            return refused(allocation, "has a name longer than 512 bytes");
        }
        Map<String, Instance> instances = new LinkedHashMap<>();
        Set<String> twins = new HashSet<>();
        List<Problem> problems = new ArrayList<>();
        int text = 0;
        for (ServiceTemplate service : services) {
            try {
                Scope scope = service.scopeOf(allocation);
                Instance instance = service.instance(scope);
                text += scope.text();
                Instance twin = instances.putIfAbsent(instance.id(), instance);
                if (twin != null) {
                    twins.add(instance.id());
                    throw Mistake.on(allocation, service.field(), "gives it the same name and port as " + twin.field());
                }
            } catch (Mistake mistake) {
                problems.add(mistake.problem());
            }
        }
        instances.keySet().removeAll(twins);
        boolean held = !problems.isEmpty() || !specProblems.isEmpty();
        return new Resolved(allocation, List.copyOf(instances.values()), held, List.copyOf(problems), text);
    }

    /** Neither of two services with one name and port is applied: there is no telling which the user meant. */
    private void dropTwins() {
        Map<String, ServiceTemplate> first = new HashMap<>();
        for (ServiceTemplate service : List.copyOf(services)) {
            ServiceTemplate twin = service.nameAndPort()
                    .map(key -> first.putIfAbsent(key, service))
                    .orElse(null);
            if (twin != null) {
                specProblems.add(
                        new Mistake(service.field(), "has the same name and port as " + twin.field()).problem());
                services.removeAll(List.of(service, twin));
            }
        }
    }

    private static Resolved refused(Allocation allocation, String cause) {
        String field = allocation.origin() instanceof Origin.Listed listed
                ? "allocations[" + listed.index() + "].name"
                : "spec";
        return Resolved.holding(
                allocation, List.of(Mistake.on(allocation, field, cause).problem()));
    }

    /** Registers nothing, and keeps what these allocations have. */
    public Desired hold(List<Allocation> allocations, Problem why) {
        last = Map.of();
        return new Desired(
                        allocations.stream()
                                .map(one -> Resolved.holding(one, List.of()))
                                .toList(),
                        specProblems,
                        List.of())
                .with(why);
    }

    private Desired overLimit(List<Allocation> allocations, String excess) {
        Reason reason = spec.allocations().isEmpty() ? Reason.ALLOCATION_UNRESOLVED : Reason.INVALID_SPEC;
        return hold(
                allocations,
                new Problem(
                        reason,
                        "services: on " + allocations.size() + " allocations they give " + excess
                                + "; split the workload"));
    }

    private List<String> restartNotices(List<Allocation> allocations) {
        Optional<String> field = checks().filter(CheckTemplate::restarts)
                .map(check -> check.field() + ".checkRestart")
                .findFirst();
        if (field.isEmpty() || spec.podSelector() == null) {
            return List.of();
        }
        if (!install.features().contains(Feature.RESTART)) {
            return List.of(field.get() + ": no Pod is evicted; add restart to ALLOCSYNC_FEATURES");
        }
        return allocations.stream()
                .filter(one -> one.origin() instanceof Origin.Pod pod
                        && !pod.consents().contains(Feature.RESTART))
                .map(one -> field.get() + ": Pod " + Text.quote(one.name())
                        + " does not allow eviction; annotate it with " + Feature.CONSENT + ": restart")
                .limit(1)
                .toList();
    }

    private Stream<CheckTemplate> checks() {
        return services.stream().flatMap(service -> service.checks().stream());
    }
}
