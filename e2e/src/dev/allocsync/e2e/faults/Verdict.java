package dev.allocsync.e2e.faults;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Comparators;
import com.google.common.collect.EnumMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Multiset;
import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import dev.allocsync.e2e.faults.Excuse.Reason;
import dev.allocsync.e2e.faults.Lapse.Kind;
import dev.allocsync.e2e.faults.Lapse.Sighting;
import dev.allocsync.e2e.faults.Settling.Finding;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * Judges a run's lapses by its excuses, and counts how much that has shown. One rule serves all: a look may show the
 * catalog wrong only within the lapse's bound of its beginning, or of the end of an excuse that names it.
 */
final class Verdict {
    private final FairClock clock;
    private final List<Leave> leaves;
    private final List<Finding> findings = new ArrayList<>();
    private final Multiset<Kind> checked = EnumMultiset.create(Kind.class);
    private final Multiset<Reason> excusedDeaths = EnumMultiset.create(Reason.class);
    private final Multiset<Reason> excusedLosses = EnumMultiset.create(Reason.class);
    private int deaths;
    private int checkedInFailover;
    private int lateDeaths;
    private int losses;
    private Duration leastToSpare = Deaths.SECOND;

    /** An excuse in the clock's time, with its grace. */
    private record Leave(Excuse excuse, Duration from, Duration to) {
        Range<Duration> spanFor(Lapse lapse) {
            return Range.closed(from, to.plus(lapse.bound()));
        }
    }

    Verdict(List<Lapse> lapses, List<Excuse> excuses, FairClock clock) {
        this.clock = clock;
        leaves = excuses.stream()
                .map(excuse -> new Leave(
                        excuse,
                        clock.at(excuse.fault().lowerEndpoint()),
                        clock.at(excuse.fault().upperEndpoint()).plus(excuse.grace())))
                .toList();
        lapses.forEach(this::judge);
    }

    List<Finding> findings() {
        return List.copyOf(findings);
    }

    /** The deaths that took a passing instance out while no excuse could have covered a delay. */
    Multiset<Kind> checked() {
        return checked;
    }

    /** Those that outlasted their own bound, when only a change of leader excused that. */
    int checkedInFailover() {
        return checkedInFailover;
    }

    /** How many lapses each reason excused. One lapse may count for several. */
    Multiset<Reason> excused() {
        Multiset<Reason> all = EnumMultiset.create(excusedDeaths, Reason.class);
        all.addAll(excusedLosses);
        return all;
    }

    @Override
    public String toString() {
        return """
                deaths: %d of passing instances. Checked with no excuse in force: %d%s. By the longer bound of a change of leader alone: %d
                excused: %d late deaths%s and %d losses%s
                clock: it counted %d of %d s, and the closest call had %d ms to spare""".formatted(
                        deaths,
                        checked.size(),
                        details(checked, kind -> "as " + kind.words()),
                        checkedInFailover,
                        lateDeaths,
                        details(excusedDeaths, reason -> "by " + reason.words()),
                        losses,
                        details(excusedLosses, reason -> "by " + reason.words()),
                        clock.now().toSeconds(),
                        clock.wallTime().toSeconds(),
                        leastToSpare.toMillis());
    }

    private void judge(Lapse lapse) {
        if (lapse.isLoss() && lapse.sightings().isEmpty()) {
            return;
        }
        if (lapse.isLoss() && leaves.stream().map(Leave::excuse).noneMatch(excuse -> caused(excuse, lapse))) {
            report(lapse, lapse.sightings().get(0), "with no excuse");
            return;
        }
        deaths += !lapse.isLoss() && lapse.isDecided() ? 1 : 0;
        Duration began = clock.at(lapse.began().upperEndpoint());
        Duration due = lapse.isLoss() ? began : began.plus(lapse.bound());
        Multiset<Reason> needed = EnumMultiset.create(Reason.class);
        for (Sighting sighting : lapse.sightings()) {
            // The look may show any moment between its request and its answer, so the kindest is taken.
            Range<Duration> seen = onClock(sighting.when());
            List<Leave> inForce = inForce(lapse, seen);
            Duration deadline = inForce.stream()
                    .map(leave -> leave.spanFor(lapse).upperEndpoint())
                    .reduce(due, Comparators::max);
            Duration toSpare = deadline.minus(seen.lowerEndpoint());
            leastToSpare = Comparators.min(leastToSpare, toSpare);
            if (toSpare.isNegative()) {
                report(lapse, sighting, toSpare.negated().toMillis() + " ms after its deadline");
                return;
            }
            if (lapse.isLoss() || seen.lowerEndpoint().compareTo(due) > 0) {
                inForce.forEach(leave -> needed.setCount(leave.excuse().reason(), 1));
            }
        }
        count(lapse, Range.closed(began, due), needed);
    }

    private void count(Lapse lapse, Range<Duration> ownTime, Multiset<Reason> needed) {
        if (lapse.isLoss()) {
            losses++;
            excusedLosses.addAll(needed);
        } else if (!needed.isEmpty()) {
            lateDeaths++;
            excusedDeaths.addAll(needed);
            checkedInFailover += lapse.isDecided() && Iterables.all(needed, Reason.LEADER::equals) ? 1 : 0;
        } else if (lapse.isDecided() && inForce(lapse, ownTime).isEmpty()) {
            checked.add(lapse.kind());
        }
    }

    /** The excuses that cover the lapse at some moment of that time. */
    private List<Leave> inForce(Lapse lapse, Range<Duration> time) {
        List<Leave> valid = new ArrayList<>();
        List<Leave> outages = new ArrayList<>();
        for (Leave leave : leaves) {
            if (leave.from().compareTo(time.upperEndpoint()) > 0) {
                continue;
            }
            if (leave.excuse().names().test(lapse)) {
                valid.add(leave);
            } else if (leave.excuse().reason().delaysRepairs()) {
                outages.add(leave);
            }
        }
        RangeSet<Duration> excused = TreeRangeSet.create();
        for (List<Leave> added = List.copyOf(valid); !added.isEmpty(); ) {
            added.forEach(leave -> excused.add(leave.spanFor(lapse)));
            added = outages.stream()
                    .filter(outage -> excused.intersects(outage.spanFor(lapse)))
                    .toList();
            outages.removeAll(added);
            valid.addAll(added);
        }
        return valid.stream()
                .filter(leave -> leave.spanFor(lapse).isConnected(time))
                .toList();
    }

    /** An outage may keep an instance from coming back, but only a fault that was at work just then can lose it. */
    private static boolean caused(Excuse excuse, Lapse loss) {
        return excuse.names().test(loss) && excuse.fault().isConnected(loss.began());
    }

    private void report(Lapse lapse, Sighting sighting, String why) {
        findings.add(new Finding(
                !lapse.isLoss()
                        ? "dead instance passes"
                        : lapse.subject().isWholeService() ? "service emptied" : "wanted instance lost",
                "%s at %s, %s. At %s %s. Seen: %s"
                        .formatted(
                                lapse.subject(),
                                sighting.when().lowerEndpoint(),
                                why,
                                lapse.began().lowerEndpoint(),
                                lapse.kind().words(),
                                sighting.copies())));
    }

    private Range<Duration> onClock(Range<Instant> time) {
        return Range.closed(clock.at(time.lowerEndpoint()), clock.at(time.upperEndpoint()));
    }

    private static <T> String details(Multiset<T> counts, Function<T, String> words) {
        return counts.isEmpty()
                ? ""
                : counts.entrySet().stream()
                        .map(entry -> entry.getCount() + " " + words.apply(entry.getElement()))
                        .collect(joining(", ", " (", ")"));
    }
}
