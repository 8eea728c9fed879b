package dev.allocsync.sim;

import dev.allocsync.consul.Token;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Changes one cluster's workloads at random. */
final class User {
    private static final int APPS = 4;

    private final World world;
    private final Scheduler time;
    private final Cluster cluster;
    private final int mostPods;
    private int serial;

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
            changePod(
                    app,
                    pod -> new App.Pod(
                            pod.address(),
                            pod.node(),
                            pod.isReady(),
                            !pod.isListening(),
                            pod.isListening() ? pod.life() : ++serial));
        } else if (app != null) {
            change(app);
        } else if (cluster.isApiServerUp) {
            create(name);
        }
        world.changed(cluster);
    }

    /** Leaves no spec broken, and one healthy Pod at least. */
    void finish() {
        cluster.apps.values().stream().filter(app -> app.isBroken).forEach(app -> {
            app.isBroken = false;
            app.specChanged();
        });
        create("last");
        world.changed(cluster);
    }

    void deleteAll() {
        cluster.apps.values().forEach(App::delete);
        world.changed(cluster);
    }

    void logIn(App app) {
        app.token = Token.ofWorkload(
                        "secret-" + cluster.number + "-" + ++serial, "accessor-" + cluster.number + "-" + serial)
                .orElseThrow();
        cluster.tokens.put(app.token, app.key);
    }

    private void change(App app) {
        int port = 1 + time.random.nextInt(2);
        App.Service service = app.services.get(port);
        int kind = time.random.nextInt(40);
        world.note(() -> "change " + kind + " of " + app.key + " in " + cluster.number);
        if (kind < 7) {
            changePod(
                    app,
                    pod -> new App.Pod(
                            pod.address(),
                            pod.node(),
                            !pod.isReady(),
                            pod.isListening(),
                            pod.isReady() ? pod.life() : ++serial));
        } else if (kind < 10) {
            changePod(app, pod -> newPod());
        } else if (kind < 17) {
            app.pods.compute("p" + time.random.nextInt(mostPods), (name, pod) -> pod == null ? newPod() : null);
            app.podsChanged();
        } else if (kind < 19) {
            app.delete();
        } else if (kind < 20) {
            // Its finalizer is taken off by hand.
            cluster.apps.remove(app.key.name());
        } else if (kind < 22) {
            changeToken(app);
        } else {
            app.isBroken = kind == 22;
            app.services.compute(port, (same, old) -> edited(app, service, kind));
            app.specChanged();
        }
    }

    private App.@Nullable Service edited(App app, App.@Nullable Service old, int kind) {
        if (old == null) {
            return new App.Service('a', 0, 1, ++app.servicesAdded);
        }
        if (kind < 31) {
            return new App.Service(time.oneOf(List.of('a', 'b', 'c')), old.tag(), old.intervalSeconds(), old.life());
        }
        if (kind < 35) {
            return new App.Service(old.name(), old.tag(), 3 - old.intervalSeconds(), old.life());
        }
        return kind < 38 ? new App.Service(old.name(), 1 - old.tag(), old.intervalSeconds(), old.life()) : null;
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

    private void changePod(App app, UnaryOperator<App.Pod> change) {
        app.pods.computeIfPresent("p" + time.random.nextInt(mostPods), (name, pod) -> change.apply(pod));
        app.podsChanged();
    }

    private void create(String name) {
        App app = new App(cluster.id, name, "uid-" + cluster.number + "-" + ++serial);
        app.services.put(1, new App.Service('a', 0, 1, ++app.servicesAdded));
        IntStream.rangeClosed(0, time.random.nextInt(mostPods)).forEach(number -> app.pods.put("p" + number, newPod()));
        if (time.oneIn(3)) {
            logIn(app);
        }
        cluster.apps.put(name, app);
    }

    private App.Pod newPod() {
        serial++;
        return new App.Pod(
                "127." + (cluster.number + 1) + "." + serial / 250 + "." + (serial % 250 + 1),
                "n" + serial % (world.agents + 1),
                true,
                true,
                serial);
    }
}
