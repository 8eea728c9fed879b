package dev.allocsync.sim;

import com.google.common.collect.ListMultimap;
import dev.allocsync.model.Entry;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The second promise: a service that has a passing instance does not become empty while that instance's program is well,
 * whatever edits and mistakes its user makes. Only a removal or a drain by a person ends that.
 */
final class EmptiedServices implements Rule {
    private final World world;
    private final Excuses excuses;

    /** With the entries that passed at the last look, and whose programs have been well since they were wanted. */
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
            app.services.forEach((port, service) -> {
                Subject subject = new Subject(app, app.listLife, port, service.life());
                judge(subject, before.getOrDefault(subject, List.of()), catalog);
            });
        }
    }

    private void judge(Subject subject, List<Entry> before, ListMultimap<String, Entry> catalog) {
        App app = subject.app();
        List<Entry> kept = new ArrayList<>();
        List<Entry> lost = new ArrayList<>(0);
        boolean hasAny = false;
        for (Pod pod : app.everyPod) {
            List<Entry> passing = LostInstances.passingAt(subject.port(), catalog.get(pod.address), world.consul);
            hasAny |= !passing.isEmpty();
            if ((pod.isReplaced || pod.equals(app.pods.get(pod.name))) && app.shouldPass(pod)) {
                String lives = app.livesOf(pod, subject.port());
                List<Entry> promised = before.stream()
                        .filter(entry -> entry.definition().address().equals(pod.address)
                                && lives.equals(entry.definition().meta().get(App.LIVES)))
                        .toList();
                lost.addAll(promised);
                boolean stands = !promised.isEmpty()
                        && promised.stream().noneMatch(entry -> excuses.isExcused(Lapse.EMPTIED, entry));
                passing.stream()
                        .filter(entry -> stands || (!pod.isReplaced && app.isPromised(entry, pod)))
                        .forEach(kept::add);
            }
        }
        if (!hasAny && !lost.isEmpty()) {
            excuses.require(Lapse.EMPTIED, lost);
        }
        promises.put(subject, kept);
    }
}
