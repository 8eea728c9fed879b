package dev.allocsync.plan;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Verdict;
import dev.allocsync.resolve.Specs;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Random specs, some of them broken, one after another against a catalog that others edit too. */
class PlannerPropertiesTest {
    static IntStream seeds() {
        return IntStream.range(0, 40);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void anAppliedPlanLeavesNothingToPlanAndTouchesNothingForeign(int seed) {
        Random random = new Random(seed);
        Catalog catalog = new Catalog();
        for (int step = 0; step < 25; step++) {
            String spec = spec(random);
            Desired desired = Specs.resolve(spec);
            disturb(catalog, random);
            Map<String, Entry> foreign = Map.copyOf(
                    Maps.filterValues(Maps.uniqueIndex(catalog.entries(), Entry::id), entry -> !isOurs(entry)));

            catalog.sync(desired);

            Plan again = catalog.plan(desired);
            assertThat(again.isEmpty()).as("%s after%n%s", again, spec).isTrue();
            assertThat(Maps.filterValues(Maps.uniqueIndex(catalog.entries(), Entry::id), entry -> !isOurs(entry)))
                    .as(spec)
                    .isEqualTo(foreign);
            Set<String> asked =
                    Sets.difference(desired.instances().map(Instance::id).collect(toSet()), foreign.keySet());
            Set<String> ours = Maps.filterValues(
                            Maps.uniqueIndex(catalog.entries(), Entry::id), PlannerPropertiesTest::isOurs)
                    .keySet();
            assertThat(ours).as(spec).containsAll(asked);
            if (desired.allProblems().findAny().isEmpty() && again.conflicts().isEmpty()) {
                assertThat(ours).as(spec).isEqualTo(asked);
            }
        }
    }

    private static boolean isOurs(Entry entry) {
        return entry.id().startsWith("_allocsync-")
                && "c1".equals(entry.definition().meta().get("allocsync-cluster"))
                && "shop/web".equals(entry.definition().meta().get("allocsync-workload"));
    }

    private static void disturb(Catalog catalog, Random random) {
        for (Entry entry : List.copyOf(
                Maps.filterValues(Maps.uniqueIndex(catalog.entries(), Entry::id), PlannerPropertiesTest::isOurs)
                        .values())) {
            entry.checks()
                    .forEach(check -> catalog.verdicts.put(
                            check.id(),
                            new Verdict(pick(random, Health.values()), "", random.nextBoolean(), "", false)));
            Entry edited = switch (random.nextInt(30)) {
                case 0, 1 -> marked(entry, "_nomad-task-" + entry.id(), "by", "nomad");
                case 2, 3 -> marked(entry, entry.id() + "0", "allocsync-cluster", "c2");
                case 4, 5 -> marked(entry, entry.id() + "1", "allocsync-workload", "shop/other");
                case 6 -> marked(entry, entry.id(), "allocsync-cluster", "");
                case 7, 8 -> marked(entry, entry.id(), "by", "hand");
                case 9, 10 -> entry.withChecks(List.of());
                case 11, 12 -> entry.unsettled();
                default -> entry;
            };
            catalog.put(edited);
        }
    }

    private static Entry marked(Entry entry, String id, String key, String value) {
        Definition old = entry.definition();
        Map<String, String> meta = new HashMap<>(old.meta());
        meta.put(key, value);
        Definition definition = new Definition(
                old.name(), old.address(), old.port(), List.of("theirs"), meta, old.tagOverride(), 1, 1, Map.of());
        return new Entry(id, definition, entry.checks(), null, true, "", "", 0);
    }

    private static String spec(Random random) {
        return "allocations: [%s]\nservices: [%s]"
                .formatted(
                        some(
                                random,
                                4,
                                () -> "{name: a%d, address: 127.0.0.%d, ports: {x: 1, %s: 2}, canary: %s}"
                                        .formatted(
                                                random.nextInt(8),
                                                1 + random.nextInt(2),
                                                pick(random, "y", "y", "y", "z"),
                                                random.nextBoolean())),
                        some(
                                random,
                                4,
                                () ->
                                        "{name: %s, port: %s, tags: [%s], canaryTags: [%s], enableTagOverride: %s, checks: [%s]}"
                                                .formatted(
                                                        pick(
                                                                random,
                                                                "web",
                                                                "api",
                                                                "db",
                                                                "WEB",
                                                                "s-$(allocation.name)",
                                                                "web",
                                                                "api",
                                                                "no_good"),
                                                        pick(random, "x", "y", "1"),
                                                        pick(random, "", "a", "a, b"),
                                                        pick(random, "", "c"),
                                                        random.nextBoolean(),
                                                        some(
                                                                random,
                                                                3,
                                                                () -> "{type: %s, interval: %ds, name: '%s'}"
                                                                        .formatted(
                                                                                pick(random, "tcp", "http"),
                                                                                1 + random.nextInt(2),
                                                                                pick(random, "", "", "n", "m"))))));
    }

    private static String some(Random random, int bound, Supplier<String> item) {
        return Stream.generate(item).limit(random.nextInt(bound)).collect(joining(", "));
    }

    @SafeVarargs
    private static <T> T pick(Random random, T... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
