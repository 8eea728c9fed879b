package dev.allocsync.e2e.faults;

import com.google.common.collect.Iterables;
import com.google.common.collect.Range;
import com.google.common.collect.Sets;
import dev.allocsync.e2e.faults.Lapse.Sighting;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Records each time that a wanted instance leaves the catalog or loses its health. It guards what is wanted and what
 * has been promised: a promise begins when the catalog shows a wanted, healthy instance passing, and ends when the user
 * takes the instance away, moves it or makes it unready. It holds through a rename.
 */
final class Losses {
    private final Map<Life, Shape> wanted = new HashMap<>();
    private final Map<Life, Instant> lastKept = new HashMap<>();
    private final Map<Life, Gap> open = new HashMap<>();
    private final List<Lapse> closed = new ArrayList<>();
    private int promises;

    private record Life(Subject subject, int number) {}

    /** What it should look like now. After a restore an agent may sync an instance with only some of its checks. */
    private record Shape(String service, int checks) {}

    private record Gap(Range<Instant> began, List<Sighting> sightings) {}

    /** Call it before the first request of a change. */
    synchronized void intend(List<App> apps) {
        wanted.clear();
        for (App app : apps) {
            for (App.Member member : Iterables.filter(app.members(), App.Member::staysHealthy)) {
                app.slots()
                        .forEach(slot -> wanted.put(
                                new Life(new Subject(slot.id(), member.name()), member.life()),
                                new Shape(slot.service(), slot.probes().size() + (app.pods() ? 1 : 0))));
            }
        }
        lastKept.keySet().retainAll(wanted.keySet());
        Sets.difference(open.keySet(), wanted.keySet()).immutableCopy().forEach(life -> close(life, false));
    }

    /** @param afterRestore whether this is the first look at a restored snapshot, in which an old name proves nothing */
    synchronized void see(Look look, boolean afterRestore) {
        wanted.forEach((life, shape) -> {
            List<Look.Copy> copies = look.copies().get(life.subject());
            boolean passes = copies.stream().anyMatch(Look.Copy::passes);
            boolean isCurrent = copies.stream()
                    .anyMatch(copy -> copy.passes()
                            && copy.checks().size() >= shape.checks()
                            && copy.service().equals(shape.service())
                            && copy.life() == life.number());
            Instant kept = lastKept.remove(life);
            if (isCurrent || (kept != null && passes && !afterRestore)) {
                lastKept.put(life, look.when().lowerEndpoint());
                if (open.containsKey(life)) {
                    close(life, true);
                } else if (kept == null) {
                    promises++;
                }
            } else if (kept != null) {
                open.put(life, new Gap(Range.closed(kept, look.when().upperEndpoint()), new ArrayList<>()));
            }
            if (!passes && open.containsKey(life)) {
                open.get(life).sightings().add(new Sighting(look.when(), copies));
            }
        });
    }

    synchronized boolean promisesCoverAllWanted() {
        return lastKept.keySet().equals(wanted.keySet());
    }

    synchronized int promises() {
        return promises;
    }

    synchronized List<Lapse> lapses() {
        List<Lapse> lapses = new ArrayList<>(closed);
        open.forEach((life, gap) -> lapses.add(lapseOf(life, gap, false)));
        return lapses;
    }

    private void close(Life life, boolean isBack) {
        closed.add(lapseOf(life, open.remove(life), isBack));
    }

    /** What is registered again passes only with its next probe. */
    private static Lapse lapseOf(Life life, Gap gap, boolean isBack) {
        return new Lapse(
                life.subject(),
                Lapse.Kind.LOST,
                gap.began(),
                Changes.LONGEST_INTERVAL.plus(Deaths.SECOND),
                List.copyOf(gap.sightings()),
                isBack);
    }
}
