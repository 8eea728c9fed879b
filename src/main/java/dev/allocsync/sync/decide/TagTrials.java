package dev.allocsync.sync.decide;

import com.google.common.collect.Iterables;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Probe;
import dev.allocsync.model.TagCheck;
import dev.allocsync.model.Text;
import dev.allocsync.sync.RunningProbe;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Tries a newer spec's checks with {@code setsTag} on one allocation, so that an edit leaves no tag without a holder. A
 * tag goes by its field in the newer spec.
 */
final class TagTrials {
    private final TrialView view;

    /** The applied spec's checks that the newer spec carries on, each with its instance. */
    private final Map<String, List<Tagged>> predecessors = new HashMap<>(0);

    private final Map<String, Probe.Periodic> probes = new LinkedHashMap<>(0);

    /** The IDs of the newer spec's checks that would give their tags. */
    private final Set<String> passing = new HashSet<>(0);

    private boolean keepsEveryTag = true;
    private boolean awaitsResult;
    private String failure = "";

    private record Tagged(Instance instance, TagCheck check) {}

    TagTrials(TrialView view, List<Instance> applied, List<Instance> tried) {
        this.view = view;
        taggedIn(applied).forEach(old -> {
            String successor = view.successors().get(old.check().field());
            if (successor != null) {
                predecessors
                        .computeIfAbsent(successor, unused -> new ArrayList<>(1))
                        .add(old);
            }
        });
        taggedIn(tried)
                .filter(next -> view.successors().containsValue(next.check().field()))
                .forEach(this::tryOut);
    }

    /** Those that the trial needs, by their IDs. */
    Map<String, Probe.Periodic> probes() {
        return probes;
    }

    /**
     * Whether each check that changes is known to work here. A replica's fails either way, so it keeps the applied
     * spec's, with which it can still become the primary.
     */
    boolean keepsEveryTag() {
        return keepsEveryTag;
    }

    boolean awaitsResult() {
        return awaitsResult;
    }

    /** Describes a check that would take a tag from this allocation; empty if none would. */
    String failure() {
        return failure;
    }

    /** The tags that these instances of the newer spec would have. */
    Stream<String> passingOn(List<Instance> tried) {
        return taggedIn(tried)
                .map(Tagged::check)
                .filter(check -> passing.contains(check.id()))
                .map(TagCheck::field);
    }

    /** The tags that Consul has on these instances of the applied spec. */
    Stream<String> heldBy(List<Instance> applied) {
        return taggedIn(applied)
                .filter(this::isInConsul)
                .map(old -> view.successors().get(old.check().field()))
                .filter(Objects::nonNull);
    }

    private void tryOut(Tagged next) {
        TagCheck check = next.check();
        List<Tagged> olds = predecessors.getOrDefault(check.field(), List.of());
        if (Iterables.any(
                olds,
                old -> old.check().tag().equals(check.tag())
                        && old.check().probe().equals(check.probe()))) {
            if (isInConsul(next) || Iterables.any(olds, this::isInConsul)) {
                passing.add(check.id());
            }
            return;
        }
        // Under an ID of its own, since the check itself starts as soon as the allocation follows the newer spec.
        String id = check.id() + "?";
        if (view.isComplete()) {
            probes.put(id, check.decisiveProbe());
        }
        RunningProbe running = view.probes().get(id);
        if (running != null && running.passes()) {
            passing.add(check.id());
            return;
        }
        keepsEveryTag &= olds.isEmpty();
        if (running == null || !running.hasAnswered()) {
            awaitsResult = true;
        } else if (failure.isEmpty() && Iterables.any(olds, this::isInConsul)) {
            failure = "check " + Text.quote(check.name()) + " would take the tag from "
                    + Text.quote(
                            Objects.requireNonNull(view.newer()).allocation().name()) + " ("
                    + running.verdict().cause() + ")";
        }
    }

    private boolean isInConsul(Tagged one) {
        return Iterables.any(
                view.entries(),
                stored -> stored.entry().id().equals(one.instance().id())
                        && stored.entry()
                                .definition()
                                .tags()
                                .contains(one.check().tag()));
    }

    private static Stream<Tagged> taggedIn(List<Instance> instances) {
        return instances.stream()
                .flatMap(instance -> instance.tagChecks().stream().map(check -> new Tagged(instance, check)));
    }
}
