package dev.allocsync.sim;

import com.google.common.collect.Iterables;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import dev.allocsync.sync.SyncStatus;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Changes one cluster's workloads at random. */
final class User {
    private static final int APPS = 4;

    /** Each as often as its weight says. */
    private static final List<Change> CHANGES = Arrays.stream(Change.values())
            .flatMap(change -> Collections.nCopies(change.weight, change).stream())
            .toList();

    private final World world;
    private final Scheduler time;
    private final Cluster cluster;
    private final int mostPods;
    private int serial;

    private enum Change {
        /** In a list, whose allocations have no readiness, it replaces some or all. */
        READINESS(7),
        MOVE(3),
        SCALE(7),
        DRAIN(3),
        DRAIN_ALL(1),
        REPOINT_HOST_NAME(2),
        DELETE(2),
        REMOVE_FINALIZER(1),
        SET_TAGS_IN_CONSUL(3),
        TOKEN(2),
        BREAK(4),
        RENAME(8),
        INTERVAL(4),
        TAGS(3),
        DROP_SERVICE(2);

        final int weight;

        Change(int weight) {
            this.weight = weight;
        }
    }

    User(World world, Cluster cluster) {
        this.world = world;
        this.time = world.time;
        this.cluster = cluster;
        mostPods = Math.max(5, world.agents);
    }

    void begin() {
        IntStream.range(0, APPS).forEach(number -> create("w" + number));
        world.changed(cluster);
    }

    void change() {
        String name = "w" + time.random.nextInt(APPS);
        App app = cluster.apps.get(name);
        if (cluster.isDark || (app != null && app.version.deleting())) {
            return;
        }
        if (app != null && (!cluster.isApiServerUp || time.oneIn(8))) {
            changePod(app, pod -> pod.isListening = !pod.isListening);
        } else if (app != null) {
            change(app, time.oneOf(CHANGES));
        } else if (cluster.isApiServerUp) {
            create(name);
        }
        world.changed(cluster);
    }

    /** The deletion comes while the first writes may still be under way. */
    void createAndDelete() {
        if (cluster.isApiServerUp) {
            App app = create("brief" + serial, false);
            world.changed(cluster);
            time.after(time.between(20, 500), () -> {
                app.delete();
                world.changed(cluster);
            });
        }
    }

    /** Leaves no spec broken or held, no host name barred, and one healthy Pod at least. */
    void finish() {
        for (App app : cluster.apps.values()) {
            app.pods.values().stream()
                    .filter(pod -> pod.isBarred)
                    .forEach(pod -> change(app, pod, it -> it.isBarred = false));
            boolean wasMistaken = app.mistake != App.Mistake.NONE;
            app.mistake = App.Mistake.NONE;
            app.isImmediate = app.mayBeHeld();
            app.listLife += app.isImmediate ? 1 : 0;
            if (wasMistaken || app.isImmediate) {
                app.specChanged();
            }
        }
        create("last", false);
        world.changed(cluster);
    }

    /** Builds the cluster anew, with another Lease, and restores one of its workloads. */
    void rebuild() {
        cluster.leaseUids.replaceAll(uid -> uid + "-rebuilt");
        cluster.holder = null;
        cluster.transitions = 0;
        cluster.tokens.clear();
        cluster.apps.clear();
        cluster.holdsOrphans = true;
        create("w0");
        world.changed(cluster);
    }

    void deleteAll() {
        cluster.apps.values().forEach(App::delete);
        cluster.holdsOrphans = false;
        world.changed(cluster);
    }

    void logIn(App app) {
        app.token = Token.ofWorkload(
                        "secret-" + cluster.number + "-" + ++serial, "accessor-" + cluster.number + "-" + serial)
                .orElseThrow();
        cluster.tokens.put(app.token, app.key);
    }

    private void change(App app, Change change) {
        world.note(() -> change + " of " + app.key + " in " + cluster.number);
        switch (change) {
            case READINESS -> {
                if (app.isListed) {
                    replace(app);
                } else {
                    changePod(app, pod -> pod.isReady = !pod.isReady);
                }
            }
            case MOVE, SCALE -> {
                String name = anyPodName(app);
                boolean existed = app.pods.remove(name) != null;
                app.listLife += existed ? 1 : 0;
                if (existed == (change == Change.MOVE)) {
                    addPod(app, name);
                }
                app.podsChanged();
            }
            case DRAIN -> changePod(app, pod -> pod.isDrained = !pod.isDrained);
            case DRAIN_ALL -> {
                app.isDrained = !app.isDrained && time.oneIn(2);
                app.pods.values().forEach(pod -> pod.life = ++serial);
                app.podsChanged();
                app.specChanged();
            }
            // Only a resync looks a name up again.
            case REPOINT_HOST_NAME ->
                changePod(app, pod -> pod.isBarred = !pod.isBarred && pod.hasHostName() && world.hasResync());
            case DELETE -> app.delete();
            case REMOVE_FINALIZER -> cluster.apps.remove(app.key.name());
            case SET_TAGS_IN_CONSUL -> setTags(app);
            case TOKEN -> changeToken(app);
            case BREAK, RENAME, INTERVAL, TAGS, DROP_SERVICE -> {
                app.mistake = change == Change.BREAK ? time.oneOf(List.of(App.Mistake.values())) : App.Mistake.NONE;
                app.services.compute(
                        time.oneOf(App.PORTS), (port, old) -> old == null ? newService(app) : edited(old, change));
                app.specChanged();
            }
        }
    }

    private App.@Nullable Service edited(App.Service old, Change change) {
        return change == Change.DROP_SERVICE
                ? null
                : new App.Service(
                        change == Change.RENAME || change == Change.BREAK
                                ? time.oneOf(List.of('a', 'b', 'c'))
                                : old.name(),
                        old.tag() + (change == Change.TAGS ? 1 : 0),
                        change == Change.INTERVAL ? 3 - old.intervalSeconds() : old.intervalSeconds(),
                        old.overridesTags(),
                        old.life());
    }

    /** One edit takes allocations out of the list, and puts as many others in, of which some do not answer. */
    private void replace(App app) {
        boolean all = time.oneIn(2);
        for (String name : List.copyOf(app.pods.keySet())) {
            if (all || time.oneIn(2)) {
                app.pods.remove(name).isReplaced = true;
                addPod(app, "r" + serial).isListening = !time.oneIn(4);
            }
        }
        app.podsChanged();
    }

    /** As a tool that elects a primary would. An edit that is still under way might rightly undo that. */
    private void setTags(App app) {
        if (cluster.leader()
                .flatMap(leader -> leader.controller.statusOf(app))
                .filter(SyncStatus::isSynced)
                .isEmpty()) {
            return;
        }
        for (Entry entry : world.consul.entries()) {
            Pod pod = app.pods.get(entry.allocation());
            App.Service service = app.services.get(entry.definition().port());
            if (pod != null
                    && pod.address.equals(entry.definition().address())
                    && service != null
                    && service.overridesTags()
                    && app.isCurrent(entry, pod)
                    && entry.definition().tags().equals(service.tags())
                    && time.oneIn(2)) {
                world.oracle.tags.set(app, pod, world.consul.setTags(entry, List.of("primary")));
            }
        }
    }

    private void changeToken(App app) {
        if (app.token != null && time.oneIn(2)) {
            world.consul.deletedTokens.add(app.token);
        } else if (time.oneIn(4)) {
            app.token = null;
        } else {
            logIn(app);
        }
    }

    /** That of one of its Pods, or a free one. */
    private String anyPodName(App app) {
        int number = time.random.nextInt(mostPods);
        return app.isListed && number < app.pods.size()
                ? Iterables.get(app.pods.keySet(), number)
                : app.isListed ? "r" + serial : "p" + number;
    }

    private void changePod(App app, Consumer<Pod> change) {
        Pod pod = app.pods.get(anyPodName(app));
        if (pod != null) {
            change(app, pod, change);
        }
    }

    private void change(App app, Pod pod, Consumer<Pod> change) {
        boolean passed = app.shouldPass(pod);
        change.accept(pod);
        if (!passed && app.shouldPass(pod)) {
            pod.life = ++serial;
        }
        world.note(() ->
                pod.address + " is ready " + pod.isReady + ", answers " + pod.answers() + ", drained " + pod.isDrained);
        app.podsChanged();
    }

    private void create(String name) {
        create(name, time.oneIn(3));
    }

    private App create(String name, boolean isListed) {
        App app = new App(name, "uid-" + cluster.number + "-" + ++serial, isListed);
        world.note(() -> "creates " + app.key + " in " + cluster.number + (isListed ? ", listed" : ""));
        app.services.put(1, newService(app));
        IntStream.rangeClosed(0, time.random.nextInt(isListed ? 3 : mostPods))
                .forEach(number -> addPod(app, "p" + number));
        if (time.oneIn(3)) {
            logIn(app);
        }
        cluster.apps.put(name, app);
        return app;
    }

    private App.Service newService(App app) {
        return new App.Service('a', 0, 1, time.oneIn(3), ++app.servicesAdded);
    }

    private Pod addPod(App app, String name) {
        serial++;
        Pod pod = new Pod(
                app,
                name,
                app.isListed && time.oneIn(2)
                        ? "vm-" + cluster.number + "-" + serial + ".test"
                        : "127." + (cluster.number + 1) + "." + serial / 250 + "." + (serial % 250 + 1),
                app.isListed ? "" : "n" + serial % (world.agents + 1),
                serial);
        app.pods.put(name, pod);
        app.everyPod.add(pod);
        cluster.everyPod.put(pod.address, pod);
        return pod;
    }
}
