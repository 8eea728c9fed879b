package dev.allocsync.sync.desired;

import static com.google.common.base.Verify.verify;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Comparators;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import dev.allocsync.model.Text;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.step.Step;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Hands one tag of one service name to the instances that claim it, in rounds. A round probes those that have the tag
 * again, and ends once each has passed or Consul has its loss. Claims that come meanwhile share the next round.
 */
final class TagHandover {
    /** How long a round waits beyond its probes' timeout, so that a loss which cannot be written stops no failover. */
    private static final Duration TIME_TO_WRITE = Duration.ofSeconds(10);

    private static final Duration LONGEST_TIMEOUT = Duration.ofMinutes(1);

    private final Step step;
    private final Set<TagProbe> all = new LinkedHashSet<>();

    // Each of these is a subset of all, by the probes' states.
    private final Set<TagProbe> holders = new LinkedHashSet<>();
    private final Set<TagProbe> awaited = new LinkedHashSet<>();
    private final Set<TagProbe> failing = new LinkedHashSet<>();
    private final Set<TagProbe> claimants = new LinkedHashSet<>();

    /** The claimants of the round under way. */
    private final Set<TagProbe> round = new LinkedHashSet<>();

    private long deadline = Step.NEVER;

    /** Whether users have been told that no instance has the tag, since one last had it. */
    private boolean isVacancyTold;

    TagHandover(Step step) {
        this.step = step;
    }

    boolean isEmpty() {
        return all.isEmpty();
    }

    /** {@link Step#NEVER} unless a round is under way. */
    long deadline() {
        return deadline;
    }

    /** Takes a new probe in, or notes that one has changed. */
    void update(TagProbe probe) {
        all.add(probe);
        file(holders, probe, probe.holds());
        file(awaited, probe, probe.isAwaited());
        file(failing, probe, probe.state() == TagProbe.State.FAILING);
        file(claimants, probe, probe.state() == TagProbe.State.CLAIMING);
        if (!claimants.contains(probe)) {
            round.remove(probe);
        }
    }

    void remove(TagProbe probe) {
        List.of(all, holders, awaited, failing, claimants, round).forEach(set -> set.remove(probe));
    }

    /** Ends and begins rounds as far as it can, and returns the allocations that have gained the tag. */
    List<AllocationKey> advance() {
        List<AllocationKey> gainers = List.of();
        if (deadline != Step.NEVER && (awaited.isEmpty() || round.isEmpty() || step.now() >= deadline)) {
            gainers = endRound();
        }
        if (deadline == Step.NEVER && !claimants.isEmpty()) {
            beginRound();
            if (awaited.isEmpty()) {
                // Nobody holds the tag, so the round before has given it to nobody.
                gainers = endRound();
            }
        }
        tellVacancy();
        return gainers;
    }

    void checkInvariants() {
        TagHandover afresh = new TagHandover(step);
        all.forEach(afresh::update);
        verify(
                List.of(holders, awaited, failing, claimants)
                        .equals(List.of(afresh.holders, afresh.awaited, afresh.failing, afresh.claimants)),
                "a change of a tag's probe was not noted");
        verify(claimants.isEmpty() == (deadline == Step.NEVER), "a round is under way exactly while a tag is claimed");
    }

    private void beginRound() {
        round.addAll(claimants);
        Duration longest = Duration.ZERO;
        for (TagProbe holder : List.copyOf(holders)) {
            holder.recheck();
            update(holder);
            longest = Comparators.max(longest, holder.timeout());
        }
        deadline = step.in(Comparators.min(longest, LONGEST_TIMEOUT).plus(TIME_TO_WRITE));
    }

    private List<AllocationKey> endRound() {
        deadline = Step.NEVER;
        for (TagProbe late : List.copyOf(awaited)) {
            late.endRecheck();
            update(late);
        }
        List<TagProbe> gainers = List.copyOf(round);
        for (TagProbe gainer : gainers) {
            gainer.gain();
            update(gainer);
        }
        if (!gainers.isEmpty()) {
            TagProbe first = gainers.get(0);
            tell(
                    first,
                    "TagGained",
                    false,
                    Text.quote(first.allocation().name())
                            + (gainers.size() == 1 ? " gains" : " and " + (gainers.size() - 1) + " more gain")
                            + " the tag " + Text.quote(first.check().tag()) + " of " + first.service()
                            + (holders.size() > gainers.size() ? ", so " + holders.size() + " instances have it" : ""));
        }
        return Lists.transform(gainers, TagProbe::allocation);
    }

    /** Nothing else shows why such a check fails, since it has no part in health. */
    private void tellVacancy() {
        if (!holders.isEmpty()) {
            isVacancyTold = false;
        } else if (!isVacancyTold && !all.isEmpty() && failing.size() == all.size()) {
            isVacancyTold = true;
            // The last to fail is the one that had the tag, if any had.
            TagProbe last = requireNonNull(Iterables.getLast(failing));
            tell(
                    last,
                    "NoTagHolder",
                    true,
                    "No instance has the tag " + Text.quote(last.check().tag()) + "; " + last.finding());
        }
    }

    private void tell(TagProbe about, String reason, boolean isWarning, String message) {
        step.emit(new Effect.News(about.allocation().workload(), reason, isWarning, message));
    }

    private static void file(Set<TagProbe> set, TagProbe probe, boolean belongs) {
        if (belongs) {
            set.add(probe);
        } else {
            set.remove(probe);
        }
    }
}
