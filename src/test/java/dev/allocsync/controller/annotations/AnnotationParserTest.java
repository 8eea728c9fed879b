package dev.allocsync.controller.annotations;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.api.CheckSpec;
import dev.allocsync.api.IdentitySpec;
import dev.allocsync.api.IngressRef;
import dev.allocsync.api.ServiceRef;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.api.UpdateStrategy;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Install;
import dev.allocsync.model.Traffic;
import dev.allocsync.resolve.Specs;
import dev.allocsync.source.CachedIngress;
import dev.allocsync.source.CachedService;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AnnotationParserTest {
    private static final SyncOptions BY_DEFAULT = new SyncOptions(
            "", false, true, "k8s", Set.of(), true, ServiceRef.NodeAddress.EXTERNAL_FIRST, false, false, false);
    private static final KubernetesSerialization YAML = new KubernetesSerialization();
    private static final String PREFIX = CachedService.ANNOTATION_PREFIX;
    private static final CachedIngress INGRESS = CachedIngress.of(YAML.unmarshal("""
            metadata: {name: front}
            spec:
              rules:
                - {host: shop.example, http: {paths: [{path: /, backend: {service: {name: web}}}]}}
                - {host: shop.example, http: {paths: [{path: /api, backend: {service: {name: api}}}]}}
            """, Ingress.class));

    private static CachedService service(String name, String spec, Map<String, String> annotations) {
        Service service = YAML.unmarshal("metadata: {name: %s}\nspec: %s".formatted(name, spec), Service.class);
        service.getMetadata().setAnnotations(annotations);
        return CachedService.of(service);
    }

    private static Judgement judge(SyncOptions options, String namespace, CachedService service) {
        return new AnnotationParser(Specs.INSTALL, options).judge(namespace, service, List.of(INGRESS), null);
    }

    private static Judgement judge(String spec, Map<String, String> annotations) {
        return judge(BY_DEFAULT, "shop", service("web", spec, annotations));
    }

    private static WorkloadSpec specOf(Judgement judgement) {
        assertThat(judgement).isInstanceOf(Judgement.Synced.class);
        return ((Judgement.Synced) judgement).spec();
    }

    private static String messageOf(Judgement judgement) {
        assertThat(judgement).isInstanceOf(Judgement.Refused.class);
        return ((Judgement.Refused) judgement).message();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {type: ClusterIP}                          | ENDPOINTS
            {type: NodePort}                           | NODE_PORT
            {type: LoadBalancer}                       | LOAD_BALANCER
            {type: NodePort, externalIPs: [192.0.2.1]} | LOAD_BALANCER
            """)
    void theTypeDecidesWhatIsExposedUnlessThereAreExternalIps(String spec, ServiceRef.Expose expose) {
        assertThat(specOf(judge(spec, Map.of())).serviceRef()).isEqualTo(new ServiceRef("web", expose, null));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            kube-system | {}
            shop        | {type: ExternalName, externalName: db.example}
            """)
    void someServicesAreSyncedOnlyOnRequest(String namespace, String spec) {
        assertThat(judge(BY_DEFAULT, namespace, service("web", spec, Map.of()))).isEqualTo(new Judgement.NotSynced());
        specOf(judge(BY_DEFAULT, namespace, service("web", spec, Map.of(PREFIX + "service-sync", "T"))));
    }

    @Test
    void aDeniedNamespaceOrTypeIsNotSyncedEvenOnRequest() {
        SyncOptions options = new SyncOptions(
                "", false, false, "k8s", Set.of("secret"), false, ServiceRef.NodeAddress.INTERNAL, false, false, false);
        Map<String, String> asks = Map.of(PREFIX + "service-sync", "true");

        assertThat(judge(options, "shop", service("web", "{}", asks))).isEqualTo(new Judgement.NotSynced());
        assertThat(judge(options, "secret", service("web", "{type: NodePort}", asks)))
                .isEqualTo(new Judgement.NotSynced());
        assertThat(specOf(judge(options, "shop", service("web", "{type: NodePort}", asks)))
                        .serviceRef()
                        .nodeAddress())
                .isEqualTo(ServiceRef.NodeAddress.INTERNAL);
    }

    @ParameterizedTest
    @CsvSource({"false, HOST", "true, LOAD_BALANCER"})
    void anIngressStandsInForTheEndpointsOfTheServiceAtItsRoot(boolean addresses, IngressRef.Expose expose) {
        SyncOptions options = new SyncOptions(
                "", false, true, "east", Set.of(), true, ServiceRef.NodeAddress.EXTERNAL_FIRST, true, true, addresses);

        WorkloadSpec web = specOf(judge(options, "shop", service("web", "{type: LoadBalancer}", Map.of())));

        assertThat(web.ingressRef()).isEqualTo(new IngressRef("front", expose, "web"));
        assertThat(web.serviceRef()).isNull();
        assertThat(web.services().get(0).tags()).containsExactly("east");
        assertThat(specOf(judge(options, "shop", service("api", "{type: LoadBalancer}", Map.of())))
                        .serviceRef())
                .isEqualTo(new ServiceRef("api", ServiceRef.Expose.ENDPOINTS, null));
    }

    @Test
    void tagsAreTrimmedAndSplitAtUnescapedCommas() {
        assertThat(specOf(judge("{}", Map.of(PREFIX + "service-tags", " a ,,b\\,c\\,,d\\e,")))
                        .services()
                        .get(0)
                        .tags())
                .containsExactly("k8s", "a", "b,c,", "d\\e");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            service-sync     | tRuE    | service-sync: "tRuE" is not true or false
            service-name     | my app  | service-name: "my app" is not 1 to 255 letters
            service-name     | consul  | service-name: "consul" is a reserved name
            service-port     | 70000   | service-port: "70000" is not a number from 1 to 65535
            service-port     | http    | service-port: the Service has no port "http" (it has: no named port)
            service-weight   | heavy   | service-weight: "heavy" is not a number
            service-meta-a.b | x       | service-meta-KEY: the key "a.b" is not
            """)
    void aMistakeIsNamed(String key, String value, String message) {
        assertThat(messageOf(judge("{ports: [{port: 80}]}", Map.of(PREFIX + key, value))))
                .startsWith(PREFIX + message)
                .endsWith("; the Service is not registered");
    }

    @Test
    void anAnnotationThatTheServiceLacksIsNotBlamed() {
        assertThat(messageOf(judge(BY_DEFAULT, "shop", service("consul", "{}", Map.of()))))
                .contains("the Service's name", "\"consul\" is a reserved name")
                .doesNotContain("service-name");
        assertThat(AnnotationParser.refusal(service("web", "{}", Map.of()), "spec.services[0].meta", "Too many", null)
                        .message())
                .doesNotContain("service-meta");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "- type: http\n  path: /up\n  port: 81\n",
                "\ufeff---\r\n# Ours\r\n- type: http \r\n  path: '/up'\r\n  port: 81\r\n\r\n",
                "  - {type: http, path: /up, port: 81}",
                "[{\"type\": \"http\", \"path\": \"/up\", \"port\": 81}]"
            })
    void checksAreReadHoweverTheyAreSaved(String text) {
        assertThat(specOf(judge("{}", Map.of(ChecksAnnotation.KEY, text)))
                        .services()
                        .get(0)
                        .checks())
                .containsExactly(YAML.unmarshal("type: http\npath: /up\nport: 81", CheckSpec.class));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            [{type: script, command: x}]                | [0].type: must be http, tcp or grpc
            [{path: /}]                                 | [0].type: must be http, tcp or grpc
            [{type: tcp, checkRestart: {limit: 1}}]     | [0].checkRestart: is not allowed
            [{type: http, headerFrom: {A: {secret: s, key: k}}}] | [0].headerFrom: is not allowed
            [{type: tcp}, {type: http, pth: /}]         | [1].pth: is not a field of a check
            [{type: udp}]                               | [0].type: "udp" is not a value
            [{type: tcp, interval: 10}]                 | [0].interval: "10" is not a duration with a unit, such as 10s
            [{type: http, header: {A: b}}]              | [0].header.A: has the wrong type
            [{type: http, header: {A: [null]}}]         | [0].header.A[0]: has the wrong type
            [null]                                      | [0]: is not a list of checks
            {type: tcp}                                 | : is not a list of checks
            [{type: tcp, type: http}]                   | : is not valid YAML at line 1: while constructing a mapping: found duplicate key type
            [{type: tcp                                 | : is not valid YAML at line 1
            [{type: tcp, name: &a x, notes: *a}]        | : has the alias "*a"
            """)
    void aMistakeInTheChecksIsNamed(String text, String message) {
        assertThat(messageOf(judge("{}", Map.of(ChecksAnnotation.KEY, text))))
                .startsWith(ChecksAnnotation.KEY + message);
    }

    @Test
    void textInTheChecksStaysAsWritten() {
        String text =
                "- type: http\n  name: ~\n  tlsSkipVerify: true\n  disableRedirects: yes\n  grpcUseTLS: Off\n  body: ${X}\n  header: {V: [1.10, 007, 5, no, True]}";
        CheckSpec check =
                ChecksAnnotation.parse(text, CheckTargets.parse("127.0.0.0/8")).get(0);
        assertThat(check.header()).containsEntry("V", List.of("1.10", "007", "5", "no", "True"));
        assertThat(check.body()).isEqualTo("${X}");
        assertThat(check.name()).isEmpty();
        assertThat(List.of(check.tlsSkipVerify(), check.disableRedirects(), check.grpcUseTLS()))
                .containsExactly(true, true, false);
    }

    @Test
    void checksThatAreNestedWithoutEndAreRefused() {
        assertThat(messageOf(judge("{}", Map.of(ChecksAnnotation.KEY, "[".repeat(200_000)))))
                .startsWith(ChecksAnnotation.KEY + ": is ");
    }

    @Test
    void theAnnotationThatDrainsAPodDrainsAWholeService() {
        assertThat(specOf(judge("{type: NodePort}", Map.of(Traffic.MAINTENANCE_ANNOTATION, "moving")))
                        .maintenance())
                .isEqualTo("moving");
        assertThat(specOf(judge("{}", Map.of(Traffic.MAINTENANCE_ANNOTATION, "x".repeat(600))))
                        .maintenance())
                .hasSize(512);
    }

    @Test
    void aServiceMayAskForItsEditsToApplyAtOnce() {
        String key = "allocsync.dev/update-strategy";

        assertThat(specOf(judge("{}", Map.of(key, "immediate"))).updateStrategy())
                .isEqualTo(UpdateStrategy.IMMEDIATE);
        assertThat(judge("{}", Map.of(key, "now")).toString()).contains(key + ": \"now\" is not safe or immediate");
    }

    @Test
    void theMetaOfManyPortsTakesTheRoomThatTheAnnotationsLeave() {
        String ports = IntStream.range(0, 70)
                .mapToObj(i -> "{name: p" + i + ", port: " + (5000 + i) + "}")
                .collect(joining(", "));

        WorkloadSpec spec = specOf(judge("{ports: [" + ports + "]}", Map.of(PREFIX + "service-meta-team", "red")));

        assertThat(spec.services().get(0).meta())
                .hasSize(ServiceSpec.MAX_META)
                .containsKeys("team", "external-k8s-ns", "external-k8s-ref-name", "port-p0", "port-p49")
                .doesNotContainKey("port-p50");
    }

    @Test
    void anExplicitNameIsSharedUnlessTheServiceSaysOtherwise() {
        String name = PREFIX + "service-name";
        String shared = "allocsync.dev/shared";

        assertThat(List.<Map<String, String>>of(
                        Map.of(), Map.of(shared, "true"), Map.of(name, "a"), Map.of(name, "a", shared, "false")))
                .map(annotations ->
                        specOf(judge("{}", annotations)).services().get(0).shared())
                .containsExactly(false, true, true, false);
        assertThat(messageOf(judge("{}", Map.of(shared, "yes")))).startsWith(shared + ": \"yes\" is not true or false");
    }

    @Test
    void aServiceNamesItsIdentity() {
        String identity = "allocsync.dev/identity";

        assertThat(specOf(judge("{}", Map.of(identity, "pay"))).identity()).isEqualTo(new IdentitySpec("pay"));
        assertThat(messageOf(judge("{}", Map.of(identity, "other/pay"))))
                .startsWith(identity + ": \"other/pay\" is not");
    }

    @Test
    void checksNeedExplicitTargets() {
        Judgement judgement = new AnnotationParser(Install.of("c1", CheckTargets.DEFAULT, Set.of()), BY_DEFAULT)
                .judge("shop", service("web", "{}", Map.of(ChecksAnnotation.KEY, "[{type: tcp}]")), List.of(), null);

        assertThat(messageOf(judgement)).contains("needs an explicit ALLOCSYNC_CHECK_TARGETS");
    }
}
