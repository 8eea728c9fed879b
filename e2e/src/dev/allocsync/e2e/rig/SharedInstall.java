package dev.allocsync.e2e.rig;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Preconditions;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** An operator and a Consul that last the whole run. It guards a few namespaces, and lends each to one test at a time. */
final class SharedInstall {
    /** As many as tests run at once. */
    private static final int NAMESPACES = 4;

    private static final Map<Key, Once<SharedInstall>> ALL = new ConcurrentHashMap<>();

    private final BlockingQueue<Namespace> free = new LinkedBlockingQueue<>();
    private final Stage stage;

    private SharedInstall(Key key) {
        Stream.generate(Cluster.shared()::newNamespace).limit(NAMESPACES).forEach(free::add);
        stage = new Rig()
                .stage(key.mode())
                .features(key.features().toArray(String[]::new))
                // Tests that run at once use the same names.
                .set("ALLOCSYNC_SERVICE_NAMES", "{'*': ['*']}")
                .namespaces(free.toArray(Namespace[]::new))
                .start();
    }

    static SharedInstall of(Mode mode, Set<String> features) {
        return ALL.computeIfAbsent(new Key(mode, features), key -> new Once<>(() -> new SharedInstall(key)))
                .get();
    }

    Stage borrow() {
        Preconditions.checkState(
                stage.operator().isAlive(),
                "The shared operator has exited:\n%s",
                stage.operator().tail());
        Namespace namespace = Io.get(() -> free.poll(Waiting.PATIENCE.toSeconds(), TimeUnit.SECONDS));
        Preconditions.checkState(namespace != null, "No namespace is free: earlier tests could not empty theirs");
        return new Stage(stage.mode(), namespace, stage.consul(), stage.proxy(), stage.operator());
    }

    /** Also holds every test to the rule that deleting a workload leaves nothing. */
    void takeBack(Stage borrowed) {
        borrowed.namespace().clear();
        eventually(() -> assertThat(borrowed.instances())
                .as("instances of deleted workloads")
                .isEmpty());
        free.add(borrowed.namespace());
    }

    private record Key(Mode mode, Set<String> features) {}
}
