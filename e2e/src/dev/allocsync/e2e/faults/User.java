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
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Makes changes through the API server, and tells the oracle of each before and after it is made. */
final class User {
    private static final int WORKLOADS = 6;

    /** The first few are edited, but never deleted. */
    private static final int LASTING = 3;

    private final Site site;
    private final Oracle oracle;
    private final Journal journal;
    private final Random random;
    private final Changes changes;
    private final List<App> apps = new ArrayList<>();
    private int made;

    User(Site site, Oracle oracle, Journal journal, Random random) {
        this.site = site;
        this.oracle = oracle;
        this.journal = journal;
        this.random = random;
        changes = new Changes(random, site.hasAcls());
    }

    List<App> apps() {
        return List.copyOf(apps);
    }

    int changesMade() {
        return made;
    }

    void createAll() {
        while (apps.size() < WORKLOADS) {
            create(changes.create("w"));
        }
    }

    void deleteAll() {
        List.copyOf(apps).forEach(app -> delete(app, false));
    }

    void change() {
        Changes.Kind kind = changes.nextKind();
        boolean deletes = kind == Changes.Kind.REPLACE || kind == Changes.Kind.ABANDON;
        App app = apps.get(random.nextInt(deletes ? LASTING : 0, apps.size()));
        made++;
        if (deletes) {
            delete(app, kind == Changes.Kind.ABANDON);
            App next = changes.create("w");
            create(random.nextBoolean() ? underNameOf(app, next) : next);
        } else {
            App edited = changes.edit(app, kind);
            journal.note(kind + " " + edited);
            apps.set(apps.indexOf(app), edited);
            make(() -> apply(app, edited));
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
        String spec = after.spec(site.ports());
        if (!spec.equals(before.spec(site.ports()))) {
            insist(() -> site.namespace().apply(after.name(), spec));
        }
        if (after.pods()) {
            Map<String, Member> old = new HashMap<>(Maps.uniqueIndex(before.members(), Member::name));
            after.members().forEach(member -> applyPod(after, old.remove(member.name()), member));
            old.values().forEach(this::removePod);
        }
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
