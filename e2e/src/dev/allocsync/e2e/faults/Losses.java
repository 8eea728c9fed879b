package dev.allocsync.e2e.faults;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.Iterables;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Range;
import com.google.common.collect.SetMultimap;
import com.google.common.collect.Sets;
import dev.allocsync.e2e.faults.Lapse.Sighting;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Records each time that a wanted instance leaves the catalog or loses its health. It guards what is wanted and what
 * has been promised: a promise begins when the catalog shows a wanted, healthy instance passing, and ends when the user
 * takes the instance away, moves it or makes it unready. It holds through a rename and through a mistake.
 *
 * <p>A service of listed allocations has a promise of its own, that one of them passes. That holds through their moves
 * too, and ends only when the list loses a name.
 */
final class Losses {
    private final SetMultimap<Life, Shape> wanted = HashMultimap.create();
    private final Map<Life, Instant> lastKept = new HashMap<>();
    private final Map<Life, Gap> open = new HashMap<>();
    private final List<Lapse> closed = new ArrayList<>();

    /** By slot, each name that its list has had. */
    private final SetMultimap<String, String> everListed = HashMultimap.create();

    private int promises;

    private record Life(Subject subject, int number) {}

    /** What it should look like now. After a restore an agent may sync an instance with only some of its checks. */
    private record Shape(Life life, String service, int checks) {
        boolean passesIn(Look look) {
            return look.copies().get(life.subject()).stream()
                    .anyMatch(copy -> copy.passes()
                            && copy.checks().size() >= checks
                            && copy.service().equals(service)
                            && copy.life() == life.number());
        }
    }

    private record Gap(Range<Instant> began, List<Sighting> sightings) {}

    /** Call it before the first request of a change. */
    synchronized void intend(List<App> apps) {
        wanted.clear();
        for (App app : apps) {
            app.slots().forEach(slot -> intend(app, slot));
        }
        lastKept.keySet().retainAll(wanted.keySet());
        Sets.difference(open.keySet(), wanted.keySet()).immutableCopy().forEach(life -> close(life, false));
    }

    private void intend(App app, App.Slot slot) {
        app.members().forEach(member -> everListed.put(slot.id(), member.name()));
        int removed = everListed.get(slot.id()).size() - app.members().size();
        for (App.Member member : Iterables.filter(app.members(), App.Member::staysHealthy)) {
            Life life = new Life(new Subject(slot.id(), member.name()), member.life());
            Shape shape = new Shape(life, slot.service(), slot.probes().size() + (app.pods() ? 1 : 0));
            wanted.put(life, shape);
            if (!app.pods()) {
                wanted.put(new Life(Subject.anyOf(slot.id()), removed), shape);
            }
        }
    }

    /** @param afterRestore whether this is the first look at a restored snapshot, in which an old name proves nothing */
    synchronized void see(Look look, boolean afterRestore) {
        wanted.asMap().forEach((life, shapes) -> {
            List<Look.Copy> copies = List.copyOf(Multimaps.filterKeys(look.copies(), life.subject()::includes)
                    .values());
            boolean passes = copies.stream().anyMatch(Look.Copy::passes);
            boolean isCurrent = shapes.stream().anyMatch(shape -> shape.passesIn(look));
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

    synchronized boolean hasPromiseTo(App app) {
        return !Collections.disjoint(
                app.subjects(), lastKept.keySet().stream().map(Life::subject).toList());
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
