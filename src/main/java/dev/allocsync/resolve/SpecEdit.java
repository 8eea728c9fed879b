package dev.allocsync.resolve;

import static java.util.stream.Collectors.toMap;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.MapDifference;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.common.collect.Streams;
import dev.allocsync.api.AllocationSpec;
import dev.allocsync.api.CheckSpec;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Source;
import dev.allocsync.model.TagCheck;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;

/** Compares a workload's applied spec with a newer one. Names are compared before their variables are filled in. */
public final class SpecEdit {
    /** In this order, a service of the newer spec is taken for the same one, or for its new name. */
    private static final List<BiPredicate<ServiceSpec, ServiceSpec>> MATCHES = List.of(
            (old, next) -> hasSameName(old, next) && hasSamePort(old, next),
            SpecEdit::hasSameName,
            SpecEdit::hasSamePort);

    private SpecEdit() {}

    /** The applied spec with the removals and the drains of the newer one, which never wait. */
    public static WorkloadSpec amend(WorkloadSpec applied, WorkloadSpec newer) {
        return applied.toBuilder()
                .services(match(applied, newer).keySet().stream()
                        .map(applied.services()::get)
                        .toList())
                .allocations(
                        Source.of(newer) instanceof Source.Listed
                                ? amend(applied.allocations(), newer.allocations())
                                : applied.allocations())
                .maintenance(newer.maintenance())
                .build();
    }

    /** By its field, the service or the {@code setsTag} of the newer spec that carries each of the applied spec's on. */
    public static Map<String, String> successors(WorkloadSpec applied, WorkloadSpec newer) {
        Map<String, String> successors = new HashMap<>();
        match(applied, newer).forEach((old, next) -> {
            successors.put(fieldOf(old), fieldOf(next));
            successors.putAll(matchTags(setTagsOf(applied, old), setTagsOf(newer, next)));
        });
        return Map.copyOf(successors);
    }

    /** A tag that goes counts as renamed if a new one comes, and else as removed. */
    private static Map<String, String> matchTags(Map<String, String> applied, Map<String, String> newer) {
        MapDifference<String, String> difference = Maps.difference(applied, newer);
        Map<String, String> pairs = new HashMap<>();
        Sets.intersection(applied.keySet(), newer.keySet()).forEach(tag -> pairs.put(applied.get(tag), newer.get(tag)));
        Streams.forEachPair(
                difference.entriesOnlyOnLeft().values().stream(),
                difference.entriesOnlyOnRight().values().stream(),
                pairs::put);
        return pairs;
    }

    /** The field of each tag that a check of the service sets, in their order. */
    private static Map<String, String> setTagsOf(WorkloadSpec spec, int service) {
        List<CheckSpec> checks = spec.services().get(service).checks();
        Map<String, String> fields = new LinkedHashMap<>();
        for (int i = 0; i < checks.size(); i++) {
            fields.put(checks.get(i).setsTag(), TagCheck.fieldOf(fieldOf(service) + ".checks[" + i + "]"));
        }
        fields.remove("");
        return fields;
    }

    private static List<AllocationSpec> amend(List<AllocationSpec> applied, List<AllocationSpec> newer) {
        Map<String, AllocationSpec> byName =
                newer.stream().collect(toMap(AllocationSpec::name, one -> one, (first, twin) -> first));
        boolean isOnlyShorter =
                Set.copyOf(Lists.transform(applied, AllocationSpec::name)).containsAll(byName.keySet());
        return applied.stream()
                .filter(old -> !isOnlyShorter || byName.containsKey(old.name()))
                .map(old ->
                        old.withMaintenance(byName.getOrDefault(old.name(), old).maintenance()))
                .toList();
    }

    /** From indexes in the applied spec, in their order, to those in the newer one. It lacks the services that are removed. */
    private static SortedMap<Integer, Integer> match(WorkloadSpec applied, WorkloadSpec newer) {
        SortedMap<Integer, Integer> pairs = new TreeMap<>();
        Set<Integer> free = new TreeSet<>(
                IntStream.range(0, newer.services().size()).boxed().toList());
        for (BiPredicate<ServiceSpec, ServiceSpec> match : MATCHES) {
            for (int i = 0; i < applied.services().size(); i++) {
                ServiceSpec old = applied.services().get(i);
                Integer next = pairs.containsKey(i)
                        ? null
                        : Iterables.find(
                                free, index -> match.test(old, newer.services().get(index)), null);
                if (next != null) {
                    pairs.put(i, next);
                    free.remove(next);
                }
            }
        }
        return pairs;
    }

    private static boolean hasSameName(ServiceSpec old, ServiceSpec next) {
        return old.name().equalsIgnoreCase(next.name());
    }

    private static boolean hasSamePort(ServiceSpec old, ServiceSpec next) {
        return portOf(old).equals(portOf(next));
    }

    private static String portOf(ServiceSpec service) {
        return service.port() == null ? "" : String.valueOf(service.port().getValue());
    }

    private static String fieldOf(int service) {
        return "services[" + service + "]";
    }
}
