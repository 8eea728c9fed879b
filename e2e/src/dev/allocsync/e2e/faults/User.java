package dev.allocsync.e2e.faults;

import static dev.allocsync.e2e.rig.Waiting.eventually;

import com.google.common.collect.Maps;
import com.google.common.collect.Range;
import dev.allocsync.e2e.faults.App.Member;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Workload;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Makes changes through the API server, and tells the oracle of each before and after it is made. */
final class User {
    private static final int WORKLOADS = 6;

    /** The first few are edited, but never deleted. */
    private static final int LASTING = 3;

    private static final int CHANGES_TO_A_MISTAKE = 5;

    private final Site site;
    private final Oracle oracle;
    private final Journal journal;
    private final Random random;
    private final Random slips;
    private final Changes changes;
    private final List<App> apps = new ArrayList<>();

    /** The serials of the workloads whose spec holds a mistake. Their next edit mends it. */
    private final Set<Integer> mistaken = new HashSet<>();

    private int made;
    private int mistakes;

    User(Site site, Oracle oracle, Journal journal, Random random) {
        this.site = site;
        this.oracle = oracle;
        this.journal = journal;
        this.random = random;
        slips = new Random(random.nextLong());
        changes = new Changes(random, site.hasAcls());
    }

    List<App> apps() {
        return List.copyOf(apps);
    }

    int changesMade() {
        return made;
    }

    int mistakesMade() {
        return mistakes;
    }

    void createAll() {
        while (apps.size() < WORKLOADS) {
            create(changes.create("w"));
        }
    }

    void deleteAll() {
        List.copyOf(apps).forEach(app -> delete(app, false));
    }

    /** Leaves no cause to hold an edit. */
    void mendAll() {
        for (int i = 0; i < apps.size(); i++) {
            while (!apps.get(i).isHalfHealthy()) {
                edit("HEAL", apps.get(i), changes.heal(apps.get(i)));
            }
            if (mistaken.contains(apps.get(i).serial())) {
                journal.note("MEND " + apps.get(i).name());
                applySpec(apps.get(i));
            }
        }
    }

    void change() {
        if (slips.nextInt(CHANGES_TO_A_MISTAKE) == 0) {
            makeMistake(apps.get(slips.nextInt(apps.size())));
        }
        Changes.Kind kind = changes.nextKind();
        boolean deletes = kind == Changes.Kind.REPLACE || kind == Changes.Kind.ABANDON;
        App app = apps.get(random.nextInt(deletes ? LASTING : 0, apps.size()));
        made++;
        if (deletes) {
            delete(app, kind == Changes.Kind.ABANDON);
            App next = changes.create("w");
            create(random.nextBoolean() ? underNameOf(app, next) : next);
        } else {
            edit(kind.name(), app, changes.edit(app, kind));
        }
    }

    private void edit(String what, App before, App after) {
        journal.note(what + " " + after);
        apps.set(apps.indexOf(before), after);
        make(() -> apply(before, after));
    }

    /** Only where it could do harm, and where the last edit is in force, since a hold would keep that back too. */
    private void makeMistake(App app) {
        List<Mistake> possible = Mistake.possibleIn(app);
        Mistake mistake = possible.get(slips.nextInt(possible.size()));
        Workload workload = site.namespace().workload(app.name());
        if (oracle.losses().hasPromiseTo(app)
                && Site.await(() -> workload.condition("Ready"))
                        .filter(ready -> ready.status().equals("True"))
                        .isPresent()) {
            journal.note(mistake + " " + app.name());
            mistaken.add(app.serial());
            mistakes++;
            insist(() -> workload.apply(mistake.spoil(app, site.targets())));
        }
    }

    /** A name comes back as soon as it is free, which with a hanging finalizer may be never. */
    private App underNameOf(App deleted, App next) {
        AtomicBoolean taken = new AtomicBoolean();
        insist(() -> taken.set(site.namespace().workload(deleted.name()).exists()));
        return taken.get()
                ? next
                : new App(deleted.name(), next.serial(), next.pods(), next.identity(), next.members(), next.slots());
    }

    private void create(App app) {
        journal.note("CREATE " + app);
        apps.add(app);
        make(() -> apply(app.withMembers(List.of()).withSlots(List.of()), app));
    }

    /** @param abandon also takes the finalizer off, which leaves orphans */
    private void delete(App app, boolean abandon) {
        journal.note((abandon ? "ABANDON " : "DELETE ") + app.name());
        apps.remove(app);
        Workload workload = site.namespace().workload(app.name());
        make(() -> insist(workload::delete));
        if (abandon) {
            Instant began = Instant.now();
            insist(() -> {
                if (workload.exists()) {
                    workload.mergePatch("{\"metadata\": {\"finalizers\": null}}");
                }
            });
            oracle.excuses().abandoned(app.subjects(), Range.closed(began, Instant.now()));
        }
        if (app.pods()) {
            app.members().forEach(this::removePod);
        }
    }

    /** @param requests make Kubernetes hold what {@link #apps} says */
    private void make(Runnable requests) {
        oracle.intend(apps, Instant.now());
        requests.run();
        oracle.deaths().applied(Instant.now());
    }

    private void apply(App before, App after) {
        if (!after.spec(site.ports()).equals(before.spec(site.ports()))) {
            applySpec(after);
        }
        if (after.pods()) {
            Map<String, Member> old = new HashMap<>(Maps.uniqueIndex(before.members(), Member::name));
            after.members().forEach(member -> applyPod(after, old.remove(member.name()), member));
            old.values().forEach(this::removePod);
        }
    }

    private void applySpec(App app) {
        mistaken.remove(app.serial());
        insist(() -> site.namespace().apply(app.name(), app.spec(site.ports())));
    }

    private void applyPod(App app, @Nullable Member before, Member after) {
        Pods pods = site.namespace().pods();
        if (before == null || !before.address().equals(after.address())) {
            insist(() -> {
                pods.remove(after.name());
                pods.run(
                        Pods.pod(after.name(), app.labelsOf(after), site.ports())
                                .editSpec()
                                .withNodeName(Site.nodeOf(after.name()))
                                .endSpec(),
                        after.address());
            });
        } else if (before.life() != after.life()) {
            // The label comes last, so that whoever has seen it has seen the readiness.
            insist(() -> pods.setReady(after.name(), after.ready()));
            insist(() -> pods.label(after.name(), "life", Integer.toString(after.life())));
        } else if (before.canary() != after.canary()) {
            insist(() -> pods.label(after.name(), "canary", Boolean.toString(after.canary())));
        }
    }

    private void removePod(Member member) {
        insist(() -> site.namespace().pods().terminate(member.name()));
        insist(() -> site.namespace().pods().remove(member.name()));
    }

    /** The API server may be restarting. */
    private static void insist(Runnable request) {
        eventually(Site.PATIENCE, request::run);
    }
}
