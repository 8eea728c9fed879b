package dev.allocsync.controller.annotations;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.allocsync.api.ServiceRef;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Install;
import dev.allocsync.source.CachedService;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AnnotationParserTest {
    private static Optional<WorkloadSpec> translate(String namespace, String spec, Map<String, String> annotations) {
        Service service =
                new KubernetesSerialization().unmarshal("metadata: {name: web, uid: u}\nspec: " + spec, Service.class);
        annotations.forEach((key, value) ->
                service.getMetadata().getAnnotations().put(CachedService.ANNOTATION_PREFIX + key, value));
        return new AnnotationParser(
                        new Install("test", CheckTargets.DEFAULT, Set.of()), new SyncOptions("", false, true))
                .of(namespace, CachedService.of(service));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {type: ClusterIP}                          | ENDPOINTS
            {type: NodePort}                           | NODE_PORT
            {type: LoadBalancer}                       | LOAD_BALANCER
            {type: NodePort, externalIPs: [192.0.2.1]} | LOAD_BALANCER
            {type: ExternalName}                       |
            """)
    void theTypeDecidesWhatIsExposedUnlessThereAreExternalIps(String spec, ServiceRef.Expose expose) {
        assertThat(translate("shop", spec, Map.of())
                        .map(found -> found.serviceRef().expose()))
                .isEqualTo(Optional.ofNullable(expose));
    }

    @Test
    void systemNamespacesAreSyncedOnlyOnRequest() {
        assertThat(translate("kube-system", "{}", Map.of())).isEmpty();
        assertThat(translate("kube-system", "{}", Map.of("service-sync", "T"))).isPresent();
    }

    @Test
    void tagsAreTrimmedAndSplitAtUnescapedCommas() {
        assertThat(translate("shop", "{}", Map.of("service-tags", " a ,,b\\,c\\,,d\\e,"))
                        .orElseThrow()
                        .services()
                        .get(0)
                        .tags())
                .containsExactly("k8s", "a", "b,c,", "d\\e");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            service-sync     | tRuE    | service-sync: "tRuE" is not true or false
            service-name     | my_app  | service-name: "my_app" is not 1 to 63 letters
            service-name     | consul  | service-name: "consul" is a reserved name
            service-port     | 70000   | service-port: "70000" is not a number from 1 to 65535
            service-port     | http    | service-port: the Service has no port "http" (it has: no named port)
            service-weight   | heavy   | service-weight: "heavy" is not a number
            service-meta-a.b | x       | service-meta-KEY: the key "a.b" is not
            """)
    void aMistakeIsNamed(String key, String value, String message) {
        assertThatThrownBy(() -> translate("shop", "{ports: [{port: 80}]}", Map.of(key, value)))
                .hasMessageStartingWith(CachedService.ANNOTATION_PREFIX + message);
    }
}
