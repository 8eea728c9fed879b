package dev.allocsync.e2e.faults;

import static java.util.stream.Collectors.joining;

import dev.allocsync.e2e.rig.Namespace;
import java.util.List;
import java.util.stream.IntStream;

/** A workload that never changes, and leaves room on the first catalog node for only a few of the user's instances. */
final class Ballast {
    static final String NAME = "ballast";

    private static final int INSTANCES = 240;

    private Ballast() {}

    static void load(Namespace namespace) {
        String spec = IntStream.range(0, INSTANCES)
                .mapToObj(i -> "{name: b%d, address: 127.0.0.1}".formatted(i))
                .collect(joining(",", "{allocations: [", "], services: [{name: ballast, port: 1}]}"));
        Site.await(() -> namespace.apply(NAME, spec)).awaitReady();
    }

    static List<Listing> listings() {
        return IntStream.range(0, INSTANCES)
                .mapToObj(i -> new Listing(NAME, "b" + i, NAME, "127.0.0.1:1", List.of(), List.of(), true))
                .toList();
    }
}
