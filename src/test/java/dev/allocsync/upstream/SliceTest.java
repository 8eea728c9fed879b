package dev.allocsync.upstream;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ImmutableSetMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Sets;
import dev.allocsync.consul.Discovery;
import dev.allocsync.model.WorkloadKey;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SliceTest {
    private static final OwningWorkload OWNER = new OwningWorkload(new WorkloadKey("shop", "web"), "uid");

    @Test
    void anyChangeIsReachedWithoutMovingAnEndpointAndThenRests() {
        Random random = new Random(5);
        Map<String, Slice> stored = new TreeMap<>();
        for (int round = 0; round < 200; round++) {
            Endpoints wanted = Endpoints.of(someInstances(random));
            List<Slice> before = List.copyOf(stored.values());
            List<Slice> changes = Slice.plan(OWNER, "web", wanted, before, Set.of());
            assertThat(changes)
                    .as("removals come last")
                    .map(slice -> slice.addresses().isEmpty())
                    .isSorted();
            changes.forEach(slice -> stored.put(slice.name(), slice));
            stored.values().removeIf(slice -> slice.addresses().isEmpty());

            ListMultimap<Endpoints.Group, String> held = ArrayListMultimap.create();
            stored.values().forEach(slice -> held.putAll(slice.group(), slice.addresses()));
            assertThat(held.size()).isEqualTo(wanted.byGroup().size());
            assertThat(ImmutableSetMultimap.copyOf(held)).isEqualTo(wanted.byGroup());
            assertThat(stored.values()).allMatch(slice -> slice.addresses().size() <= Slice.CAPACITY);
            for (Slice old : before) {
                Set<String> staying =
                        Sets.intersection(old.addresses(), wanted.byGroup().get(old.group()));
                assertThat(staying)
                        .allMatch(address -> requireNonNull(stored.get(old.name()))
                                .addresses()
                                .contains(address));
            }
            assertThat(Slice.plan(OWNER, "web", wanted, List.copyOf(stored.values()), Set.of()))
                    .isEmpty();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "db.example.com, 80",
        "127.0.0.2, 80",
        "::1, 80",
        "::ffff:127.0.0.1, 80",
        "0.0.0.0, 80",
        "169.254.1.1, 80",
        "fe80::1, 80",
        "224.0.0.1, 80",
        "192.0.2.01, 80",
        "'', 80",
        "192.0.2.1, 0",
        "192.0.2.1, 70000"
    })
    void whatKubernetesWouldRefuseIsSkipped(String host, int port) {
        assertThat(Endpoints.of(Set.of(new Discovery.Address(host, port))))
                .isEqualTo(new Endpoints(ImmutableSetMultimap.of(), 1));
    }

    private static Set<Discovery.Address> someInstances(Random random) {
        return IntStream.range(0, random.nextInt(900))
                .mapToObj(i -> new Discovery.Address(
                        (random.nextInt(4) == 0 ? "2001:db8::" : "192.0.2.") + random.nextInt(250),
                        random.nextInt(50) == 0 ? 81 : 80))
                .collect(toSet());
    }
}
