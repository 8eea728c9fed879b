package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import dev.allocsync.e2e.rig.ByHand;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.ConsulRequest;
import dev.allocsync.e2e.rig.Examples;
import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Rbac;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** One operator for each mode lives through all the stories, since its start costs more than any of them. */
class IdentityIT {
    @InBothModes(longIn = Mode.NODES)
    void identitiesFromFirstLoginToLastLogout(Mode mode, Rig rig) {
        Namespace team = Cluster.shared().withControllers().newNamespace();
        Namespace doomed = Cluster.shared().newNamespace();
        Stage stage = AuthMethod.install(rig, mode, team, doomed)
                .features("upstreams")
                .set("ALLOCSYNC_LOG_LEVEL", "trace")
                .set("ALLOCSYNC_REQUEST_TIMEOUT", "60s")
                .start();
        Stories stories = new Stories(stage, rig);

        stories.aDeletedWorkloadLeavesNothingInUse();
        stories.addingChangingAndRemovingAnIdentityLeavesNoGap();
        stories.anAccountThatHasNotConsentedIsNeverUsed();
        stories.aTokenIsReplacedBeforeItExpires();
        assertThat(stories.auth.aclErrors()).isEmpty();

        stories.aSlowLoginHoldsUpNobody();
        stories.aDeletedTokenIsReplaced();
        stories.aNewTokenWaitsForAServerThatLags();
        stories.aLiveTokenThatAServerDisownsIsLoggedOut();
        stories.anIdentityGetsOnlyWhatItsRulesAllow();
        stories.deletionNeedsNeitherTokenNorSecretNorAccountNorNamespace(doomed);
        stories.aServiceThatTheOperatorCannotReadIsReported();
        stories.noTokenWasShown();
    }

    private static final class Stories {
        final Stage stage;
        final Rig rig;
        final Namespace team;
        final AuthMethod auth;
        final Imports imports;

        Stories(Stage stage, Rig rig) {
            this.stage = stage;
            this.rig = rig;
            team = stage.namespace();
            auth = new AuthMethod(stage.consul());
            imports = new Imports(stage.consul(), team);
        }

        void aDeletedWorkloadLeavesNothingInUse() {
            imports.register("minio-api", "192.0.2.1", 9000, "passing");
            stage.apply("neighbour", "upstreams: [{service: minio-api, name: storage}]")
                    .awaitReady();
            team.applyManifests(Examples.read("identity.yaml"));
            Workload uploader = team.workload("uploader").awaitReady();
            Consul.Token token = auth.tokenOf(uploader);
            assertThat(stage.proxy().writes("_allocsync-uploader"))
                    .extracting(ConsulRequest::token)
                    .containsOnly(token.secret());
            assertThat(imports.endpoints("minio-api")).containsExactly("192.0.2.1:9000");
            assertThat(AuthMethod.secrets(stage, uploader)).hasSize(1);
            assertThat(Stream.of("allocsync_tokens", "allocsync_watches", "allocsync_logins_total")
                            .map(stage.operator()::metric))
                    .containsOnly(1.0);

            uploader.delete().awaitGone();

            assertThat(stage.instances()).isEmpty();
            assertThat(auth.accessors(uploader)).isEmpty();
            assertThat(AuthMethod.secrets(stage)).isEmpty();
            assertThat(imports.service("minio-api")).isEmpty();
            assertThat(imports.slices("minio-api")).isEmpty();
            imports.register("minio-api", "192.0.2.2", 9000, "passing");
            imports.await("storage", "192.0.2.1:9000", "192.0.2.2:9000");
            stage.awaitResyncs(2);
            assertThat(requestsUnder(token))
                    .anyMatch(request -> request.path().equals("/v1/health/service/minio-api"))
                    .noneMatch(request -> request.hasParameter("index") || request.hasParameter("cached"))
                    .last()
                    .extracting(ConsulRequest::path)
                    .isEqualTo("/v1/acl/logout");
            assertThat(stage.proxy().requests())
                    .filteredOn(request -> request.path().startsWith("/v1/health/service/"))
                    .allMatch(request -> request.query().contains("near=_agent") && !request.hasParameter("cached"));
            assertThat(stage.proxy().writes("_allocsync-uploader"))
                    .extracting(ConsulRequest::token)
                    .containsOnly(token.secret());
            assertThat(stage.operator().metric("allocsync_tokens")).isZero();
        }

        void addingChangingAndRemovingAnIdentityLeavesNoGap() {
            auth.account(team, "shop");
            auth.account(team, "shop-front");
            TcpTarget app = rig.tcp();
            Workload shop = stage.apply("shop", spec("", "shop-front", app)).awaitReady();
            stage.await("shop-front", "passing");

            Invariant.throughout(() -> assertThat(stage.passing("shop-front")).hasSize(1), () -> {
                Consul.Token first =
                        auth.tokenOf(shop.apply(spec("shop", "shop-front", app)).awaitReady());
                assertThat(lastRegistrationOf("shop-front").token()).isEqualTo(first.secret());

                // A mistyped identity stops no write.
                shop.apply(spec("shpo", "shop-front", app)).awaitNotReady("ServiceAccountNotFound");
                new ByHand(stage).overrideTags(stage.instance("shop-front"), "stray");
                eventually(() -> assertThat(stage.instance("shop-front").tags()).isEmpty());
                assertThat(lastRegistrationOf("shop-front").token()).isEqualTo(first.secret());

                Consul.Token second = auth.tokenOf(
                        shop.apply(spec("shop-front", "shop-front", app)).awaitReady());
                assertThat(lastRegistrationOf("shop-front").token())
                        .isEqualTo(second.secret())
                        .isNotEqualTo(first.secret());
                assertThat(Iterables.getLast(requestsUnder(first)).time())
                        .as("the old token's logout")
                        .isAfter(lastRegistrationOf("shop-front").time());

                shop.apply(spec("", "shop-front", app)).awaitReady();
                eventually(() -> assertThat(AuthMethod.secrets(stage, shop)).isEmpty());
                assertThat(auth.accessors(shop)).isEmpty();
            });
            app.stop();
            stage.await("shop-front", "critical");
        }

        void anAccountThatHasNotConsentedIsNeverUsed() {
            auth.role(team, "shy");
            Workload shy = stage.apply("shy", spec("shy", "shy"));
            assertThat(shy.awaitNotReady("ServiceAccountNotFound")).contains("identity.serviceAccountName");
            AuthMethod.serviceAccount(team, "shy", "exec,no-identity");
            assertThat(shy.awaitNotReady("ConsentMissing")).contains("allocsync.dev/allow: identity");
            assertThat(stage.proxy().writes("shy")).isEmpty();

            AuthMethod.serviceAccount(team, "shy", "identity");
            shy.awaitReady();
            AuthMethod.serviceAccount(team, "shy", "");
            shy.awaitNotReady("ConsentMissing");

            shy.apply(spec("shy", "shy-again")).awaitNotReady("ConsentMissing");
            assertThat(stage.instances("shy")).hasSize(1);
            assertThat(stage.proxy().writes("shy-again")).isEmpty();
            shy.delete().awaitGone();
            assertThat(stage.instances("shy")).isEmpty();
            assertThat(auth.accessors(shy)).isEmpty();
        }

        /** This Consul gives logins no lifetime, so the proxy answers with a real login that claims one. */
        void aTokenIsReplacedBeforeItExpires() {
            auth.account(team, "brief");
            ObjectNode login = (ObjectNode) Json.parse(stage.consul()
                    .send(
                            "POST",
                            "/v1/acl/login",
                            Json.object()
                                    .put("AuthMethod", "allocsync")
                                    .put("BearerToken", stage.cluster().token(team.name(), "brief"))
                                    .toString())
                    .body());
            login.put("CreateTime", "2001-01-01T00:00:00.5Z").put("ExpirationTime", "2001-01-01T01:00:02+01:00");
            AtomicBoolean first = new AtomicBoolean(true);
            try (var ignored = stage.proxy()
                    .inject(
                            request -> isLogin(request, "brief") && first.getAndSet(false),
                            Fault.fail(200, login.toString()))) {
                Workload brief = stage.apply("brief", spec("brief", "brief"));
                Consul.Token successor = auth.tokenOf(brief);
                eventually(() -> assertThat(auth.accessors(""))
                        .doesNotContain(login.path("AccessorID").asText()));
                eventually(() -> assertThat(lastRegistrationOf("brief").token()).isEqualTo(successor.secret()));
                brief.awaitReady();
            }
        }

        void aSlowLoginHoldsUpNobody() {
            auth.account(team, "slow");
            auth.account(team, "quick");
            Workload slow;
            try (var held = stage.proxy().inject(request -> isLogin(request, "slow"), Fault.hold())) {
                slow = stage.apply("slow", spec("slow", "slow"));
                held.awaitHits(1);
                stage.apply("plain", spec("", "plain")).awaitReady();
                stage.apply("quick", spec("quick", "quick"))
                        .awaitReady()
                        .delete()
                        .awaitGone();
                slow.delete().awaitNotReady("Deleting");
            }
            slow.awaitGone();
            assertThat(auth.accessors(slow))
                    .as("the token that came after the deletion")
                    .isEmpty();
            assertThat(stage.proxy().writes("_allocsync-slow")).isEmpty();
        }

        void aDeletedTokenIsReplaced() {
            auth.account(team, "phoenix");
            TcpTarget app = rig.tcp();
            Workload phoenix =
                    stage.apply("phoenix", spec("phoenix", "phoenix", app)).awaitReady();
            stage.await("phoenix", "passing");
            Consul.Token dead = auth.tokenOf(phoenix);

            Invariant.throughout(() -> assertThat(stage.passing("phoenix")).hasSize(1), () -> {
                auth.delete(dead);
                Consul.Token successor = auth.tokenOf(phoenix);
                eventually(
                        () -> assertThat(lastRegistrationOf("phoenix").token()).isEqualTo(successor.secret()));
            });
            app.stop();
            stage.await("phoenix", "critical");

            assertThat(auth.aclErrors())
                    .filteredOn(line -> line.contains("agent.http"))
                    .as("requests with the dead token")
                    .singleElement()
                    .asString()
                    .contains("/v1/acl/token/self");
            eventually(() -> assertThat(AuthMethod.secrets(stage, phoenix)).hasSize(1));
            AuthMethod.secrets(stage, phoenix)
                    .forEach(secret -> stage.cluster().client().resource(secret).delete());
            eventually(() -> assertThat(AuthMethod.secrets(stage, phoenix))
                    .as("the Secret, written again")
                    .hasSize(1));
        }

        /** The proxy plays the server: a real one cannot be made to lag on cue. Its answers have no index. */
        void aNewTokenWaitsForAServerThatLags() {
            auth.account(team, "early");
            AtomicInteger polls = new AtomicInteger();
            AtomicInteger pollsBeforeUse = new AtomicInteger();
            Predicate<ConsulRequest> lagging = request -> {
                if (request.mentions("_allocsync-early")) {
                    pollsBeforeUse.compareAndSet(0, polls.get());
                }
                return request.mentions("/token/self") && request.hasParameter("stale") && polls.incrementAndGet() <= 3;
            };
            try (var ignored = stage.proxy().inject(lagging, Fault.fail(200, "{}"))) {
                stage.apply("early", spec("early", "early")).awaitReady();
            }
            assertThat(pollsBeforeUse)
                    .as("three that lag, and one that has caught up")
                    .hasValue(4);
        }

        void aLiveTokenThatAServerDisownsIsLoggedOut() {
            auth.account(team, "doubted");
            Workload doubted =
                    stage.apply("doubted", spec("doubted", "doubted")).awaitReady();
            Consul.Token first = auth.tokenOf(doubted);

            try (var lagging = stage.proxy()
                    .inject(
                            request -> request.method().equals("PUT")
                                    && request.token().equals(first.secret()),
                            Fault.fail(403, "ACL not found"))) {
                doubted.apply(spec("doubted", "doubted-too")).awaitReady();
                assertThat(lagging.hits()).isOne();
            }

            assertThat(auth.tokenOf(doubted)).isNotEqualTo(first);
            doubted.delete().awaitGone();
            assertThat(auth.accessors(doubted)).isEmpty();
            assertThat(stage.instances()).extracting(Instance::service).noneMatch(name -> name.startsWith("doubted"));
        }

        void anIdentityGetsOnlyWhatItsRulesAllow() {
            auth.account(team, "modest");
            TcpTarget app = rig.tcp();
            Workload modest =
                    stage.apply("modest", spec("modest", "modest", app)).awaitReady();
            Instance before = stage.await("modest", "passing");

            modest.apply(spec("modest", "payments", app));
            assertThat(modest.awaitNotReady("PermissionDenied")).contains("services[0]", "service \"payments\"");
            eventually(() -> assertThat(stage.proxy().writes("payments")).hasSizeGreaterThan(4));
            List<ConsulRequest> tries = stage.proxy().writes("payments");
            assertThat(tries)
                    .extracting(ConsulRequest::token)
                    .containsOnly(auth.tokenOf(modest).secret());
            assertThat(Duration.between(tries.get(3).time(), tries.get(4).time()))
                    .as("the fourth wait")
                    .isGreaterThanOrEqualTo(Duration.ofMillis(500));
            assertThat(stage.instances("payments")).isEmpty();
            app.stop();
            assertThat(stage.await("modest", "critical").id()).isEqualTo(before.id());

            modest.apply(spec("modest", "modest", app) + "upstreams: [{service: minio-api}]");
            assertThat(modest.awaitNotReady("PermissionDenied")).contains("upstreams[0]", "service \"minio-api\"");
            assertThat(imports.endpoints("minio-api")).isEmpty();

            AuthMethod.serviceAccount(team, "unbound", "identity");
            assertThat(stage.apply("unbound", spec("unbound", "unbound")).awaitNotReady("PermissionDenied"))
                    .contains("binding rule");
            assertThat(stage.instances("unbound")).isEmpty();
            assertThat(stage.operator().metric("allocsync_logins_total", "outcome=\"denied\""))
                    .isPositive();
        }

        void deletionNeedsNeitherTokenNorSecretNorAccountNorNamespace(Namespace doomed) {
            KubernetesClient client = stage.cluster().client();
            outliveTheRolesOf(doomed);
            auth.account(team, "lost");
            auth.account(team, "lost-account");
            auth.account(doomed, "lost");
            List<Workload> lost = List.of(
                    stage.apply("lost-token", spec("lost", "lost-token", rig.tcp())),
                    stage.apply("lost-secret", spec("lost", "lost-secret")),
                    stage.apply("lost-account", spec("lost-account", "lost-account")),
                    doomed.apply(
                            "lost-namespace",
                            spec("lost", "lost-namespace") + "upstreams: [{service: lost-and-found}]"));
            lost.forEach(Workload::awaitReady);

            client.namespaces().withName(doomed.name()).delete();
            try (var ignored = stage.proxy().inject(request -> isLogin(request, "lost-token"), Fault.drop())) {
                auth.delete(auth.tokenOf(lost.get(0)));
                lost.get(0).delete();
                AuthMethod.secrets(stage, lost.get(1))
                        .forEach(secret -> client.resource(secret).delete());
                lost.get(1).delete();
                client.serviceAccounts()
                        .inNamespace(team.name())
                        .withName("lost-account")
                        .delete();
                lost.get(2).delete();
                stage.apply("newcomer", spec("quick", "quick")).awaitReady();
                lost.forEach(Workload::awaitGone);
            }

            assertThat(stage.consul().instances())
                    .extracting(Instance::service)
                    .contains("quick")
                    .noneMatch(name -> name.startsWith("lost"));
            assertThat(auth.accessors("/lost-")).isEmpty();
            assertThat(lost)
                    .allSatisfy(workload ->
                            assertThat(AuthMethod.secrets(stage, workload)).isEmpty());
        }

        void aServiceThatTheOperatorCannotReadIsReported() {
            auth.account(team, AuthMethod.HIDDEN);
            Workload hidden = stage.apply("hidden", spec(AuthMethod.HIDDEN, AuthMethod.HIDDEN));

            assertThat(hidden.awaitNotReady("PermissionDenied")).contains("does not show", "service \"hidden\"");
            int writes = stage.proxy().writes("_allocsync-hidden").size();
            stage.awaitResyncs(2);
            assertThat(stage.proxy().writes("_allocsync-hidden")).hasSize(writes);
            assertThat(stage.instances("hidden")).hasSize(1);
        }

        void noTokenWasShown() {
            List<ConsulRequest> requests = stage.proxy().requests();
            Set<String> tokens = Stream.concat(
                            requests.stream().map(ConsulRequest::token),
                            requests.stream()
                                    .filter(request -> isLogin(request, ""))
                                    .map(request -> Json.parse(request.body())
                                            .path("BearerToken")
                                            .asText()))
                    .filter(token -> !token.isEmpty())
                    .collect(toSet());
            String shown = String.join(
                    "\n",
                    stage.operator().log(),
                    stage.operator().get("/metrics").body(),
                    requests.stream()
                            .map(request -> request.path() + "?" + request.query())
                            .collect(joining("\n")),
                    team.kubectl("get", "consulworkloads,events", "-o", "json").orThrow(),
                    Json.of(Lists.transform(AuthMethod.secrets(stage), Secret::getMetadata))
                            .toString());
            assertThat(tokens).hasSizeGreaterThan(20).noneMatch(shown::contains);
        }

        /** A namespace's Roles go with it, so this gives the operator the rights that a cluster-wide install has. */
        private void outliveTheRolesOf(Namespace namespace) {
            KubernetesClient client = stage.cluster().client();
            List<PolicyRule> rules = client.rbac().roles().inNamespace(namespace.name()).list().getItems().stream()
                    .flatMap(role -> role.getRules().stream())
                    .filter(rule -> !rule.getResources().get(0).startsWith("serviceaccounts"))
                    .toList();
            Rbac.grantClusterWide(stage, rules);
        }

        private List<ConsulRequest> requestsUnder(Consul.Token token) {
            return stage.proxy().requests().stream()
                    .filter(request -> request.token().equals(token.secret()))
                    .toList();
        }

        private ConsulRequest lastRegistrationOf(String service) {
            return stage.proxy().writes("_allocsync-" + service).stream()
                    .filter(request -> request.mentions("allocsync-definition"))
                    .reduce((earlier, later) -> later)
                    .orElseThrow();
        }
    }

    private static boolean isLogin(ConsulRequest request, String workload) {
        return request.path().equals("/v1/acl/login") && request.mentions("/" + workload);
    }

    static String spec(String account, String service, TcpTarget... probed) {
        String checks = Stream.of(probed)
                .map(app -> "{type: tcp, port: %d, interval: 1s, timeout: 20s}".formatted(app.port()))
                .collect(joining(","));
        return (account.isEmpty() ? "" : "identity: {serviceAccountName: " + account + "}\n")
                + """
                allocations: [{name: main, address: 127.0.0.1}]
                services: [{name: %s, port: 80, checks: [%s]}]
                """.formatted(service, checks);
    }
}
