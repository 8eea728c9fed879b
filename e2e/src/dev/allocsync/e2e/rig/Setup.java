package dev.allocsync.e2e.rig;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Describes a stage. Unless told otherwise it gets a new Consul, and a new namespace of the shared cluster. */
public final class Setup {
    private final Rig rig;
    private final Mode mode;
    private final Map<String, String> settings = new HashMap<>();
    private final List<Namespace> namespaces = new ArrayList<>();
    private Supplier<Cluster> cluster = Cluster::shared;
    private Supplier<Consul> consul;
    private List<String> jvmFlags = Jar.LEAN;
    private boolean clusterWide;

    Setup(Rig rig, Mode mode) {
        this.rig = rig;
        this.mode = mode;
        consul = rig::consul;
        set("ALLOCSYNC_MODE", mode.toString());
        set("ALLOCSYNC_SYNC_INTERVAL", "1s");
        // So that an operator which is killed and started again need not wait for its own Lease.
        set("ALLOCSYNC_LEADER_ELECTION", "false");
        set("ALLOCSYNC_CHECK_TARGETS", "127.0.0.0/8,::1/128");
        // An install that shares a Consul would otherwise connect to the instances of other tests.
        set("ALLOCSYNC_PEERS", "none");
    }

    /** Sets any environment variable. The operator's Kubernetes rights follow its settings. */
    public Setup set(String variable, String value) {
        settings.put(variable, value);
        return this;
    }

    public Setup features(String... features) {
        return features.length == 0 ? this : set("ALLOCSYNC_FEATURES", String.join(",", features));
    }

    public Setup consul(Consul server) {
        consul = () -> server;
        return this;
    }

    public Setup cluster(Cluster own) {
        cluster = () -> own;
        return this;
    }

    /** Watches every namespace, which needs a cluster that no other operator watches. */
    public Setup clusterWide(Cluster own) {
        clusterWide = true;
        return cluster(own);
    }

    /** Watches these namespaces; the first becomes the stage's. */
    public Setup namespaces(Namespace... watched) {
        namespaces.addAll(List.of(watched));
        return clusterWide ? this : cluster(watched[0].cluster());
    }

    public Setup jvmFlags(List<String> flags) {
        jvmFlags = flags;
        return this;
    }

    public Stage start() {
        Stage stage = prepare();
        stage.operator().start();
        return stage;
    }

    /** Everything but starting the operator. */
    public Stage prepare() {
        Consul server = consul.get();
        ConsulProxy proxy = rig.own(new ConsulProxy(server));
        Cluster kubernetes = cluster.get();
        if (namespaces.isEmpty()) {
            namespaces.add(kubernetes.newNamespace());
        }
        String home = kubernetes.newNamespace().name();
        settings.putIfAbsent("ALLOCSYNC_HOME_NAMESPACE", home);
        settings.putIfAbsent("ALLOCSYNC_CLUSTER_ID", home);
        settings.putIfAbsent("CONSUL_HTTP_ADDR", proxy.url());
        if (!clusterWide) {
            set("ALLOCSYNC_NAMESPACES", namespaces.stream().map(Namespace::name).collect(joining(",")));
        }
        set("KUBECONFIG", Rbac.grant(kubernetes, settings, namespaces).toString());
        return new Stage(mode, namespaces.get(0), server, proxy, rig.own(new Operator(settings, jvmFlags)));
    }
}
