package dev.allocsync.sim;

import com.google.common.collect.ListMultimap;
import dev.allocsync.model.Entry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** An edit that replaces listed allocations never leaves a service with no entry. */
final class EmptiedServices implements Rule {
    private final World world;
    private final Excuses excuses;

    /** With the entries that each had at the last look. */
    private Map<Subject, List<Entry>> promises = Map.of();

    private record Subject(App app, int listLife, int port, int serviceLife) {}

    EmptiedServices(World world, Excuses excuses) {
        this.world = world;
        this.excuses = excuses;
    }

    @Override
    public void judge(ListMultimap<String, Entry> catalog) {
        Map<Subject, List<Entry>> before = promises;
        promises = new HashMap<>();
        for (App app : world.wantedApps()) {
            if (app.isListed) {
                app.services.forEach((port, service) -> {
                    Subject subject = new Subject(app, app.listLife, port, service.life());
                    judge(subject, before.getOrDefault(subject, List.of()), catalog);
                });
            }
        }
    }

    private void judge(Subject subject, List<Entry> before, ListMultimap<String, Entry> catalog) {
        App app = subject.app();
        List<Entry> entries = app.everyAddress.stream()
                .flatMap(address -> catalog.get(address).stream())
                .filter(entry -> entry.definition().port() == subject.port())
                .toList();
        boolean isCurrent = app.pods.values().stream()
                .anyMatch(pod -> catalog.get(pod.address).stream()
                        .anyMatch(entry -> entries.contains(entry) && app.isCurrent(entry, pod)));
        if (!before.isEmpty() && entries.isEmpty()) {
            excuses.require(Lapse.EMPTIED, before);
        } else if (isCurrent
                || (!before.isEmpty() && before.stream().noneMatch(entry -> excuses.isExcused(Lapse.EMPTIED, entry)))) {
            promises.put(subject, entries);
        }
    }
}
