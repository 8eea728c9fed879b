package dev.allocsync.cli.check;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.common.io.Closer;
import dev.allocsync.cli.kubernetes.Kubernetes;
import dev.allocsync.cli.kubernetes.Operators;
import dev.allocsync.cli.kubernetes.Pages;
import dev.allocsync.cli.settings.Mode;
import dev.allocsync.cli.settings.Setting;
import dev.allocsync.cli.settings.Settings;
import dev.allocsync.consul.AclRule;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.ConsulSettings;
import dev.allocsync.consul.Inspection;
import dev.allocsync.consul.InstallNode;
import dev.allocsync.consul.ListedInstance;
import dev.allocsync.consul.Member;
import dev.allocsync.consul.Token;
import dev.allocsync.consul.agent.MemberAgents;
import dev.allocsync.identity.Login;
import dev.allocsync.identity.TokenSecrets;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Looks at each item in turn. One that fails stops only those that depend on it. */
final class Checks {
    private static final Finding UNKNOWN_TOKEN =
            Finding.failed("Consul does not know the token", "Supply one that exists; --print-policy gives its rules");
    private static final List<String> ITEMS = List.of(
            "settings",
            "crd",
            "rights",
            "leader",
            "consul",
            "tls",
            "release",
            "token",
            "auth-method",
            "agents",
            "peers",
            "consumers");

    private final Subject subject;
    private final Settings settings;
    private final KubernetesClient kubernetes;
    private final Operators operators;
    private final List<String> prefixes;
    private final Map<String, Finding> findings = new HashMap<>();

    // What Kubernetes has told.
    private Optional<String> clusterId;
    private Demands demands = Demands.none();
    private List<Login> operatorLogins = List.of();
    private final List<Login> logins = new ArrayList<>();
    private final Set<String> machines = new HashSet<>();

    private interface Item {
        Finding look() throws ConsulFailure, IOException;
    }

    /** @param prefixes of the services that the user means to register */
    Checks(Subject subject, KubernetesClient kubernetes, Operators operators, List<String> prefixes) {
        this.subject = subject;
        this.kubernetes = kubernetes;
        this.operators = operators;
        this.prefixes = prefixes;
        settings = subject.settings();
        clusterId = settings.clusterId();
    }

    CheckReport run(Optional<Token> consumer) throws IOException {
        findings.put("settings", subject.origin());
        checkKubernetes();
        if (subject.hasAddress()) {
            try (Closer clients = Closer.create()) {
                checkConsul(clients, consumer.orElse(Token.ANONYMOUS));
            }
        } else {
            findings.put(
                    "consul",
                    Finding.failed("only the operator's Pod knows its address", ConnectionCheck.FROM_OUTSIDE));
        }
        return CheckReport.of(
                Maps.toMap(ITEMS, item -> findings.getOrDefault(item, Finding.skipped("Consul cannot be used"))));
    }

    private void checkKubernetes() {
        try {
            findings.put("crd", CrdCheck.of(kubernetes));
            String home = Kubernetes.homeOf(kubernetes, settings.homeNamespace());
            readCluster(home);
            findings.put(
                    "rights",
                    new RightsCheck(kubernetes, subject.deployment())
                            .of(Right.neededBy(settings, home, demands.identityNamespaces())));
            findings.put(
                    "leader",
                    clusterId
                            .map(this::leaderOf)
                            .orElseGet(() -> Finding.failed(
                                    "the cluster id is not known, since kube-system may not be read",
                                    "Give --cluster-id")));
        } catch (KubernetesClientException failure) {
            Finding next = Finding.failed(
                    "Kubernetes at " + kubernetes.getMasterUrl() + " cannot be read: " + Text.causeOf(failure),
                    "Mend KUBECONFIG, --kubeconfig or --context");
            for (String item : List.of("crd", "rights", "leader")) {
                if (findings.putIfAbsent(item, next) == null) {
                    next = Finding.skipped("Kubernetes cannot be read");
                }
            }
        }
    }

    private void readCluster(String home) {
        clusterId = clusterId.or(operators::defaultId);
        demands = Demands.of(kubernetes, settings, clusterId.orElse(""));
        if (!subject.authMethods().isEmpty() && clusterId.isPresent()) {
            TokenSecrets secrets = new TokenSecrets(kubernetes, home, clusterId.get());
            Operators.ifAllowed(secrets::listOperators).ifPresent(logins::addAll);
            operatorLogins = subject.maySendSecretsOf(home) ? List.copyOf(logins) : List.of();
            Operators.ifAllowed(secrets::list).ifPresent(logins::addAll);
        }
        if (settings.mode() == Mode.NODES) {
            Operators.ifAllowed(() -> {
                        List<String> names = new ArrayList<>();
                        Pages.forEach(kubernetes.nodes(), node -> {
                            names.add(node.getMetadata().getName());
                            node.getStatus()
                                    .getAddresses()
                                    .forEach(one -> names.add(Hosts.canonical(one.getAddress())));
                        });
                        return names;
                    })
                    .ifPresent(machines::addAll);
        }
    }

    private Finding leaderOf(String id) {
        boolean elects = settings.isOn(Setting.LEADER_ELECTION);
        Operators.Leader leader = operators.leaderOf(id, elects, () -> false);
        String cure = "Install the operator, or see why it does not run: kubectl describe and kubectl logs of its Pods";
        return switch (leader.presence()) {
            case PRESENT -> Finding.ok(leader.message());
            case ABSENT -> Finding.failed(leader.message(), cure);
            case UNTRACEABLE ->
                elects
                        ? Finding.failed(
                                leader.message(), cure, "If it runs without an election, give --leader-election=false")
                        : Finding.warning("the install holds no election, so nothing shows whether it runs");
            case FORBIDDEN -> Finding.warning(leader.message());
        };
    }

    private void checkConsul(Closer clients, Token consumer) {
        Optional<ConsulSettings> operators = operatorsConnection();
        ConsulClient own = open(clients, subject.consul());
        ConsulClient consul =
                operators.map(connection -> open(clients, connection)).orElse(own);
        Inspection inspection = new Inspection(consul);
        ConnectionCheck connection = ConnectionCheck.of(operators.orElse(subject.consul()), inspection);
        findings.put("consul", connection.address());
        findings.put("tls", connection.tls());
        if (!connection.isUsable()) {
            return;
        }
        look(
                "token",
                () -> operators.isPresent()
                        ? tokenOf(consul, inspection)
                        : Finding.warning(
                                "the operator's token cannot be had here: it has not logged in yet, or only its Pod has the token",
                                "Run helm test once the operator leads. For a login outside the Deployment's namespace, setting CONSUL_HTTP_ADDR will do too"));
        look("auth-method", () -> authMethodsOf(new Inspection(own)));
        if (UNKNOWN_TOKEN.equals(findings.get("token"))) {
            return;
        }
        look("release", () -> releaseOf(consul, inspection));
        look("agents", () -> agentsOf(consul, open(clients, subject.consul().withToken(Token.ANONYMOUS))));
        look("peers", () -> new PeersCheck(consul, inspection, settings.peers()).of(clusterId, settings.mode()));
        ConsulSettings consumers = subject.consul().withToken(consumer);
        look(
                "consumers",
                () -> new ConsumersCheck(consumers, settings.requestTimeout(), new Inspection(open(clients, consumers)))
                        .of(registered(consul), policy(consul).consumer(services())));
    }

    /** Empty if the operator's token is not known. */
    private Optional<ConsulSettings> operatorsConnection() {
        if (settings.loginMethod().isPresent()) {
            return operatorLogins.stream()
                    .max(comparing(Login::issuedAt))
                    .map(login -> settings.consul().withToken(login.token().asOperators(() -> {})));
        }
        return subject.hasUnknownToken() ? Optional.empty() : Optional.of(settings.consul());
    }

    private static Finding releaseOf(ConsulClient consul, Inspection inspection) throws ConsulFailure {
        List<String> releases = inspection.releases();
        consul.checkConditionalWrites();
        if (consul.hasConditionalWrites()) {
            return Finding.ok("Consul " + (releases.isEmpty() ? "1.9 or later" : String.join(", ", releases)));
        }
        return Finding.warning(
                "Consul " + (releases.isEmpty() ? "before 1.9" : String.join(", ", releases))
                        + " shows no conditional writes, so a late write is not fenced out",
                "Upgrade Consul to 1.9 or later. A proxy before it must pass on the X-Consul- headers");
    }

    private Finding tokenOf(ConsulClient consul, Inspection inspection) throws ConsulFailure {
        if (!inspection.hasAcls()) {
            return Finding.ok("Consul has no ACLs, so none is needed");
        }
        Policy.Names upstreams = settings.features().contains(Feature.UPSTREAMS)
                ? new Policy.Names(demands.upstreams(), List.of())
                : Policy.Names.NONE;
        Policy.Names services = services();
        List<AclRule> lacking =
                new ArrayList<>(inspection.lacking(policy(consul).operator(services, upstreams)));
        if (settings.mode() == Mode.AGENT
                && upstreams.isEmpty()
                && !members(consul).isEmpty()) {
            // A rule for the agent's node alone will do, and Consul does not tell every token which node that is.
            lacking.remove(AclRule.Resource.NODE.startingWith("", AclRule.Level.READ));
        }
        if (!lacking.isEmpty()) {
            return (inspection.hasToken()
                            ? Finding.failed("it lacks " + Finding.count(lacking.size(), "rule"), "Add to its policy:")
                            : Finding.failed(
                                    "no token is set",
                                    "Set CONSUL_HTTP_TOKEN_FILE, the chart's consul.tokenSecret, to one with:"))
                    .withCures(lacking.stream().map(AclRule::toString));
        }
        return services.isEmpty()
                        && !inspection
                                .lacking(Policy.Names.ALL
                                        .rules(AclRule.Level.WRITE)
                                        .toList())
                                .isEmpty()
                ? Finding.warning(
                        "it may not write every service, and no workload names one yet",
                        "Try the names that you plan with --service-prefix")
                : Finding.ok("it has the rules that these settings and the workloads need");
    }

    private Finding authMethodsOf(Inspection inspection) throws ConsulFailure {
        List<Finding> methods = new ArrayList<>();
        for (String method : subject.authMethods()) {
            methods.add(new AuthMethodCheck(inspection, logins).of(method));
        }
        return methods.isEmpty() ? Finding.ok("none is used") : Finding.of(methods);
    }

    private Finding agentsOf(ConsulClient consul, ConsulClient anonymous) throws ConsulFailure {
        return switch (settings.mode()) {
            case CATALOG -> Finding.ok("catalog mode uses none");
            case AGENT -> Finding.ok("agent mode uses the one that has answered");
            case NODES -> {
                Set<String> holding = registered(consul).stream()
                        .map(one -> one.entry().location())
                        .collect(toSet());
                yield new AgentsCheck(anonymous, settings.agentPort())
                        .of(members(consul), Sets.union(machines, holding));
            }
        };
    }

    private List<Member> members(ConsulClient consul) throws ConsulFailure {
        return new MemberAgents(consul, clusterId.orElse(""), settings.agentPort()).members();
    }

    private List<ListedInstance> registered(ConsulClient consul) throws ConsulFailure {
        return ListedInstance.read(consul, demands.services()).stream()
                .filter(instance -> clusterId.equals(Optional.of(instance.cluster())))
                .toList();
    }

    private Policy.Names services() {
        return new Policy.Names(demands.services(), Sets.union(new TreeSet<>(prefixes), demands.refusedPrefixes()));
    }

    private Policy policy(ConsulClient consul) throws ConsulFailure {
        return subject.policy(
                clusterId,
                InstallNode.list(consul).stream()
                        .anyMatch(node -> clusterId.equals(Optional.of(node.clusterId())) && node.maySpread()));
    }

    private void look(String item, Item step) {
        try {
            findings.put(item, step.look());
        } catch (ConsulFailure failure) {
            findings.put(item, failure.isTokenGone() ? UNKNOWN_TOKEN : Finding.failed(failure.getMessage()));
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    /** It can write nothing. */
    private ConsulClient open(Closer clients, ConsulSettings connection) {
        ConsulClient client = settings.reader(connection);
        clients.register(client::close);
        return client;
    }
}
