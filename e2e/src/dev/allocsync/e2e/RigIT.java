package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.allocsync.e2e.rig.Authority;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.ConsulConsumer;
import dev.allocsync.e2e.rig.ConsulProxy;
import dev.allocsync.e2e.rig.ConsulRequest;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.Http;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodConditionBuilder;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;

/** The other tests are only as good as these fixtures. */
class RigIT {
    private static final String WEB = "{\"Name\": \"web\", \"Address\": \"127.0.0.1\", \"Port\": 8080}";

    @EndToEnd
    void consulKeepsOrLosesItsDataAsAsked(Rig rig) {
        Consul consul = rig.consul();
        consul.put("/v1/agent/service/register", WEB);

        consul.restart();
        eventually(() ->
                assertThat(consul.instances()).extracting(Instance::endpoint).containsExactly("127.0.0.1:8080"));
        assertThat(consul.dns("web.service.consul", "A")).containsExactly("127.0.0.1");

        consul.restartWithoutData();
        assertThat(consul.instances()).isEmpty();
        assertThat(consul.dns("web.service.consul", "A")).isEmpty();
    }

    @EndToEnd
    void aSecuredConsulWantsATokenAndACertificate(Rig rig) {
        Authority authority = Authority.shared();
        Consul consul = rig.consul(new Consul.Options().acls().mutualTls(authority));
        Authority.Issued client = authority.issue("client");
        Map<String, String> certificate = Map.of(
                "CONSUL_CLIENT_CERT",
                client.certificate().toString(),
                "CONSUL_CLIENT_KEY",
                client.key().toString());
        String token = consul.token("service \"web\" { policy = \"write\" }").secret();
        Supplier<Command> register = () -> Command.of(
                "consul",
                "services",
                "register",
                "-name=web",
                "-http-addr=" + consul.httpsUrl(),
                "-ca-file=" + authority.certificate());

        assertThat(register.get().env("CONSUL_HTTP_TOKEN", token).run().exit()).isNotZero();
        assertThat(register.get().env(certificate).run().err()).contains("Permission denied");
        assertThat(register.get()
                        .env(certificate)
                        .env("CONSUL_HTTP_TOKEN", token)
                        .run()
                        .exit())
                .isZero();
    }

    @EndToEnd
    void aConsumerSendsItsTokenInAHeaderAndNeverInAUrl(Rig rig) {
        Consul consul = rig.consul(new Consul.Options().acls());
        ConsulProxy proxy = rig.own(new ConsulProxy(consul));
        consul.put("/v1/agent/service/register", WEB);
        ConsulConsumer consumer = new ConsulConsumer(proxy.url(), consul.rootToken());

        eventually(() -> assertThat(consumer.passing("web"))
                .extracting(Instance::endpoint)
                .containsExactly("127.0.0.1:8080"));
        assertThat(consumer.instances("web")).hasSize(1);

        assertThat(proxy.requests())
                .extracting(ConsulRequest::path, ConsulRequest::query, ConsulRequest::token)
                .containsOnly(
                        tuple("/v1/health/service/web", "passing", consul.rootToken()),
                        tuple("/v1/health/service/web", "", consul.rootToken()));
        assertThat(new ConsulConsumer(proxy.url(), "").instances("web"))
                .as("without a token")
                .isEmpty();
    }

    @EndToEnd
    void theProxyRecordsRequestsAndInjectsFaults(Rig rig) {
        Consul consul = rig.consul();
        ConsulProxy proxy = rig.own(new ConsulProxy(consul));
        Supplier<HttpResponse<String>> register =
                () -> Http.send(HttpRequest.newBuilder(URI.create(proxy.url() + "/v1/agent/service/register"))
                        .header("X-Consul-Token", "secret")
                        .PUT(HttpRequest.BodyPublishers.ofString(WEB)));

        try (var ignored = proxy.inject(ConsulRequest::isWrite, Fault.fail(429, "slow down"))) {
            assertThat(register.get().statusCode()).isEqualTo(429);
        }
        try (var ignored = proxy.inject(ConsulRequest::isWrite, Fault.drop())) {
            assertThatThrownBy(register::get).isInstanceOf(UncheckedIOException.class);
        }
        CompletableFuture<HttpResponse<String>> held;
        try (var rule = proxy.inject(ConsulRequest::isWrite, Fault.hold())) {
            held = CompletableFuture.supplyAsync(register);
            rule.awaitHits(1);
            assertThat(Http.get(proxy.url() + "/v1/agent/services").body()).doesNotContain("web");
        }

        assertThat(held.join().statusCode()).isEqualTo(200);
        assertThat(consul.get("/v1/agent/services").has("web")).isTrue();
        assertThat(proxy.writes())
                .hasSize(3)
                .extracting(ConsulRequest::token, ConsulRequest::body)
                .containsOnly(tuple("secret", WEB));
    }

    @EndToEnd
    void theOperatorIsNoAdministrator(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG).prepare();
        Function<String, Command.Result> list = kind -> Command.of(
                        "kubectl", "get", kind, "-n", stage.namespace().name())
                .env("KUBECONFIG", stage.operator().setting("KUBECONFIG"))
                .run();

        assertThat(list.apply("consulworkloads").exit()).isZero();
        assertThat(list.apply("secrets").err()).contains("forbidden");
    }

    @EndToEnd
    void aPodIsReadyOnlyOnceItsGatesAreOpen() {
        Pods pods = Cluster.shared().newNamespace().pods();
        PodBuilder gated = Pods.pod("web-0", Map.of("app", "web"), Map.of("http", 8080))
                .editSpec()
                .addNewReadinessGate("example.com/gate")
                .endSpec();

        Pod running = pods.run(gated, Pods.newIp());
        assertThat(Pods.isTrue(running, "ContainersReady")).isTrue();
        assertThat(Pods.isTrue(running, "Ready")).isFalse();

        Pod opened = pods.editStatus(
                "web-0",
                pod -> pod.getStatus()
                        .getConditions()
                        .add(new PodConditionBuilder()
                                .withType("example.com/gate")
                                .withStatus("True")
                                .build()));
        assertThat(Pods.isTrue(opened, "Ready")).isTrue();

        pods.terminate("web-0");
        assertThat(pods.get("web-0").getMetadata().getDeletionTimestamp()).isNotNull();
        pods.remove("web-0");
        assertThat(pods.list()).isEmpty();
    }
}
