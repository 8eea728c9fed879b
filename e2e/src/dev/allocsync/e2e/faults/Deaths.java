package dev.allocsync.e2e.faults;

import com.google.common.collect.Comparators;
import com.google.common.collect.Range;
import com.google.common.collect.Sets;
import dev.allocsync.e2e.faults.Lapse.Kind;
import dev.allocsync.e2e.faults.Lapse.Sighting;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Records what the catalog shows of each instance that should not pass. A death begins once its cause is a fact, and
 * ends as soon as the user sets out to undo that, so all that lies between is the operator's to answer for.
 */
final class Deaths {
    static final Duration SECOND = Duration.ofSeconds(1);

    /** The address of each life of each subject that there has been. */
    private final Map<Subject, Map<Integer, String>> addresses = new HashMap<>();

    /** By slot, the longest that any of its specs has gone without a probe. */
    private final Map<String, Duration> intervals = new HashMap<>();

    private final Set<String> deadTargets = new HashSet<>(Set.of(Targets.DEAD));
    private final Map<Death, Course> open = new HashMap<>();
    private final List<Lapse> closed = new ArrayList<>();
    private List<App> applied = List.of();
    private List<App> intended = List.of();
    private Set<Endpoint> passing = Set.of();

    /** Those that passed when the user began the latest change, which the operator may answer before it has returned. */
    private Set<Endpoint> passedBeforeChange = Set.of();

    private record Endpoint(Subject subject, String address) {}

    private record Death(Endpoint endpoint, Kind kind) {}

    private static final class Course {
        private final Instant since;
        private final boolean passedBefore;
        private final List<Sighting> sightings = new ArrayList<>();
        private boolean wasSeenOut;

        Course(Instant since, boolean passedBefore) {
            this.since = since;
            this.passedBefore = passedBefore;
        }
    }

    /** Call it before the first request of a change. */
    synchronized void intend(List<App> apps, Instant now) {
        intended = List.copyOf(apps);
        passedBeforeChange = passing;
        for (App app : apps) {
            for (App.Slot slot : app.slots()) {
                intervals.merge(slot.id(), slot.shortestInterval(), Comparators::max);
                app.members()
                        .forEach(member -> addresses
                                .computeIfAbsent(new Subject(slot.id(), member.name()), unused -> new HashMap<>())
                                .put(member.life(), member.address()));
            }
        }
        update(now, Set.of());
    }

    /** Call it once the API server has accepted all of the change. */
    synchronized void applied(Instant now) {
        applied = intended;
        update(now, passedBeforeChange);
    }

    /** Call it once nothing listens there. */
    synchronized void targetDied(String address, Instant now) {
        deadTargets.add(address);
        update(now, passing);
    }

    /** Call it before anything listens there again. */
    synchronized void targetReturns(String address, Instant now) {
        deadTargets.remove(address);
        update(now, Set.of());
    }

    synchronized void see(Look look) {
        Map<Endpoint, List<Look.Copy>> served = new HashMap<>();
        look.copies().forEach((subject, copy) -> {
            String address = addresses.getOrDefault(subject, Map.of()).get(copy.life());
            if (address != null && copy.passes() && copy.nodePasses()) {
                served.computeIfAbsent(new Endpoint(subject, address), unused -> new ArrayList<>())
                        .add(copy);
            }
        });
        passing = served.keySet();
        open.forEach((death, course) -> {
            if (passing.contains(death.endpoint())) {
                course.sightings.add(new Sighting(look.when(), served.get(death.endpoint())));
            } else {
                course.wasSeenOut = true;
            }
        });
    }

    synchronized List<Lapse> lapses() {
        List<Lapse> lapses = new ArrayList<>(closed);
        open.forEach((death, course) -> lapses.add(lapseOf(death, course)));
        return lapses;
    }

    private void update(Instant now, Set<Endpoint> passedBefore) {
        Set<Death> dead = Sets.intersection(deathsIn(applied), deathsIn(intended));
        for (Death over : Sets.difference(open.keySet(), dead).immutableCopy()) {
            closed.add(lapseOf(over, open.remove(over)));
        }
        dead.forEach(death -> open.putIfAbsent(death, new Course(now, passedBefore.contains(death.endpoint()))));
    }

    private Set<Death> deathsIn(List<App> apps) {
        Map<String, App> bySlot = new HashMap<>();
        apps.forEach(app -> app.slots().forEach(slot -> bySlot.put(slot.id(), app)));
        Set<Death> deaths = new HashSet<>();
        addresses.forEach((subject, lives) -> {
            for (String address : lives.values()) {
                Endpoint endpoint = new Endpoint(subject, address);
                App app = bySlot.get(subject.slot());
                (app == null ? List.of(Kind.REMOVED) : causesOf(endpoint, app))
                        .forEach(kind -> deaths.add(new Death(endpoint, kind)));
            }
        });
        return deaths;
    }

    private List<Kind> causesOf(Endpoint endpoint, App app) {
        Optional<App.Member> member = app.members().stream()
                .filter(one -> one.name().equals(endpoint.subject().member())
                        && one.address().equals(endpoint.address()))
                .findAny();
        if (member.isEmpty()) {
            return List.of(app.pods() ? Kind.POD_GONE : Kind.REMOVED);
        }
        List<Kind> causes = new ArrayList<>();
        if (!member.get().ready()) {
            causes.add(Kind.POD_UNREADY);
        }
        if (deadTargets.contains(endpoint.address())) {
            causes.add(Kind.TARGET_DEAD);
        }
        return causes;
    }

    /** A dead target refuses at once and one failure counts, so a check's timeout and thresholds add nothing. */
    private Lapse lapseOf(Death death, Course course) {
        Subject subject = death.endpoint().subject();
        return new Lapse(
                subject,
                death.kind(),
                Range.singleton(course.since),
                death.kind() == Kind.TARGET_DEAD ? SECOND.plus(intervals.get(subject.slot())) : SECOND,
                List.copyOf(course.sightings),
                course.passedBefore && course.wasSeenOut);
    }
}
