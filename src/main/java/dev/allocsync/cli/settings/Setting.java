package dev.allocsync.cli.settings;

import java.util.Locale;
import picocli.CommandLine.Model.OptionSpec;

/** Every setting that is both a variable and a flag. Those that Consul's own CLI reads too have no prefix. */
public enum Setting {
    MODE("catalog", "Write to the catalog, to one agent, or to the agent of each node: catalog, agent or nodes."),
    AGENT_PORT("", "In nodes mode, the agents' HTTP port. Default: that of CONSUL_HTTP_ADDR."),
    SPREAD("auto", "Put instances on several catalog nodes: auto, true or false."),
    CLUSTER_ID("", "Marks this install's entries. Default: from the UID of kube-system."),
    NAMESPACES("", "The namespaces to watch, as a comma list. Default: all."),
    MAINTENANCE("", "Drains every instance of the install, for this reason."),
    SYNC_INTERVAL("30s", "How often Consul is read in full, to repair drift."),
    PROBATION("1m", "How long a new leader leaves orphans alone, and a claim to a cluster id must stand."),
    PEERS(
            "",
            "The cluster ids of the installs to guard, as a comma list, or none. Default: all whose nodes the token may write."),
    PEER_TIMEOUT("30s", "How long a silent peer's operator has to answer."),
    NODE_NAME("", "The Kubernetes node that it runs on. Pods there may answer although it is cut off from all others."),
    SHUTDOWN_WAIT("20s", "How long to finish writes after SIGTERM."),
    REQUEST_TIMEOUT("10s", "How long to wait for Consul's answer."),
    CONSUL_NAMESPACE("", "The namespace of Consul Enterprise in which everything of the install lives."),
    CONSUL_PARTITION("", "Its admin partition."),
    HTTP_PORT("8080", "The port of /healthz, /readyz and /metrics."),
    HTTP_BIND("", "The IP address that they listen on. Default: all."),
    LEADER_ELECTION("true", "Write only while holding a Lease."),
    LEASE_DURATION("15s", "How long a standby waits for a leader that has died."),
    HOME_NAMESPACE("", "Holds the Lease and the token Secrets. Default: where the Lease is, else the one it runs in."),
    FEATURES("", "A comma list of exec, restart, upstreams, annotations, ingress, gateway and secrets."),
    CHECK_TARGETS(
            "", "The CIDRs that checks may probe, or none. Default: all but loopback, link-local and unspecified."),
    CHECK_CACERT("", "A PEM file of authorities that the operator's probes trust besides the JVM's."),
    CHECK_CLIENT_CERT("", "A PEM certificate that GET, HEAD and gRPC probes present. It needs explicit check targets."),
    CHECK_CLIENT_KEY("", "The PEM key of that certificate."),
    AUTH_METHOD("", "The Consul auth method that workloads with an identity log in to. Default: identities are off."),
    AUTH_AUDIENCE("", "The audience of the tokens that are requested for identities, for a jwt auth method."),
    LOGIN_METHOD(
            "",
            "The Consul auth method that the operator logs in to for its own token. Default: it uses the token that it is given."),
    LOGIN_TOKEN_FILE("/var/run/secrets/kubernetes.io/serviceaccount/token", "The bearer token for that login."),
    LOGIN_DATACENTER("", "Where all logins go, for a global auth method in the primary datacenter. Default: its own."),
    REQUIRE_IDENTITY("false", "Refuse services and upstreams of a workload without an identity."),
    DEFAULT_IDENTITY("", "The ServiceAccount of a workload that names none, where it exists and consents."),
    DEFAULT_TAGS("", "Tags for every service, with variables: a comma list, or a list in YAML."),
    DEFAULT_META("", "Meta for every service, with variables: a comma list of KEY=VALUE, or a map in YAML."),
    SERVICE_NAMES(
            "",
            "The names that each namespace may register, as {shop: [cart, \"shop-*\"], \"*\": []}. Default: a name is the first namespace's that asks."),
    SELF_ADDRESS("", "Register the leader at this address, as the service allocsync."),
    SERVICE_PREFIX("", "With annotations: put this before each Service's name."),
    SERVICE_NAMESPACE_SUFFIX("false", "With annotations: put a hyphen and the namespace after each Service's name."),
    SYNC_BY_DEFAULT("false", "With annotations: also register Services that have no service-sync annotation."),
    SYNC_TAG("k8s", "With annotations: the first tag of every instance."),
    SYNC_DENY_NAMESPACES("", "With annotations: the namespaces whose Services are never registered, as a comma list."),
    SYNC_CLUSTER_IP("true", "With annotations: register Services of the type ClusterIP."),
    SYNC_NODE_ADDRESS("externalFirst", "With annotations: a node port's address: externalFirst, external or internal."),
    SYNC_LOAD_BALANCER_ENDPOINTS("false", "With annotations: register a LoadBalancer Service's endpoints instead."),
    SYNC_INGRESS("false", "With annotations and ingress: register a Service at the hosts of its Ingress."),
    SYNC_INGRESS_ADDRESSES("false", "With ALLOCSYNC_SYNC_INGRESS: use the Ingress's addresses instead of its hosts."),
    WORKLOAD_METRICS("false", "Count instances by workload in the metrics."),
    LOG_FORMAT("text", "text or json."),
    LOG_LEVEL("info", "error, warn, info, debug or trace.");

    private final String usual;
    private final String meaning;

    Setting(String usual, String meaning) {
        this.usual = usual;
        this.meaning = meaning;
    }

    String usual() {
        return usual;
    }

    public String variable() {
        return name().startsWith("CONSUL_") ? name() : "ALLOCSYNC_" + name();
    }

    public String flag() {
        return "--" + name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    public OptionSpec option() {
        boolean isSwitch = usual.equals("false") || usual.equals("true");
        return OptionSpec.builder(flag())
                .type(String.class)
                .arity(isSwitch ? "0..1" : "1")
                .fallbackValue("true")
                .paramLabel(isSwitch ? "BOOL" : "VALUE")
                .description(meaning + (usual.isEmpty() ? "" : " Default: " + usual + ".") + " (" + variable() + ")")
                .build();
    }
}
