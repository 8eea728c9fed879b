package dev.allocsync.sim;

import com.google.common.collect.ListMultimap;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongPredicate;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Once a wanted, healthy instance has passed, it goes on passing, under whatever name and wherever it is registered. */
final class LostInstances implements Rule {
    private final World world;
    private final Excuses excuses;
    private Map<Subject, Promise> promises = Map.of();

    /** One service of one Pod, for as long as both are wanted and healthy. */
    private record Subject(Pod pod, int podLife, int port, int serviceLife) {}

    /** @param entries those that passed at the last look */
    private record Promise(long since, List<Entry> entries) {}

    LostInstances(World world, Excuses excuses) {
        this.world = world;
        this.excuses = excuses;
    }

    /** Whether one of those instances has been passing since such a time. */
    boolean hasPassed(Predicate<Entry> instances, LongPredicate since) {
        return promises.values().stream()
                .anyMatch(promise -> since.test(promise.since())
                        && instances.test(promise.entries().get(0)));
    }

    @Override
    public void judge(ListMultimap<String, Entry> catalog) {
        Map<Subject, Promise> before = promises;
        promises = new HashMap<>();
        for (App app : world.wantedApps()) {
            for (Pod pod : app.pods.values()) {
                if (app.shouldPass(pod)) {
                    app.services.forEach((port, service) -> {
                        Subject subject = new Subject(pod, pod.life, port, service.life());
                        judge(
                                app,
                                subject,
                                before.get(subject),
                                passingAt(port, catalog.get(pod.address), world.consul));
                    });
                }
            }
        }
    }

    private void judge(App app, Subject subject, @Nullable Promise promise, List<Entry> passing) {
        if (passing.stream().anyMatch(entry -> app.isPromised(entry, subject.pod()))) {
            promises.put(subject, new Promise(promise == null ? world.time.now() : promise.since(), passing));
        } else if (promise != null && passing.isEmpty()) {
            excuses.require(Lapse.LOST, promise.entries());
        } else if (promise != null
                && promise.entries().stream().noneMatch(entry -> excuses.isExcused(Lapse.LOST, entry))) {
            // With an excuse, what passes may be from an earlier life, which the operator is right to take out.
            promises.put(subject, new Promise(promise.since(), passing));
        }
    }

    /** A guard's mark does not count here, since {@link InstallRules} judges that. */
    static List<Entry> passingAt(int port, List<Entry> entries, ModelConsul consul) {
        List<Entry> passing = new ArrayList<>(1);
        for (Entry entry : entries) {
            if (entry.definition().port() == port
                    && entry.health() == Health.PASSING
                    && !consul.hasFailed(entry.location())) {
                passing.add(entry);
            }
        }
        return passing;
    }
}
