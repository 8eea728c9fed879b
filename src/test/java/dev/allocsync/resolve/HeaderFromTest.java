package dev.allocsync.resolve;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Check;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Install;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Problem;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HeaderFromTest {
    private static final String FROM = "{secret: db, key: k}";

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            type: tcp, headerFrom: {A: %s}                       | works only in an http check
            type: http, headerFrom: {a b: %s}                    | "a b" is not a header name
            type: http, headerFrom: {host: %s}                   | "host" cannot come from a Secret
            type: http, header: {KEY: [x]}, headerFrom: {Key: %s} | "Key" is given twice, here or in header
            """)
    void aMistakeNamesTheField(String check, String cause) {
        assertThat(resolve(check.formatted(FROM), Feature.SECRETS).allProblems())
                .containsExactly(Problem.invalid("services[0].checks[0].headerFrom", cause));
    }

    @Test
    void itNeedsTheFeature() {
        assertThat(resolve("type: http, headerFrom: {A: %s}".formatted(FROM)).allProblems())
                .containsExactly(Feature.SECRETS.offFor("services[0].checks[0].headerFrom"));
    }

    @Test
    void theCheckFollowsNoRedirectAndItsIdCoversTheReference() {
        Check check = checkWith(FROM);
        assertThat(((Probe.WithSecrets) check.probe()).request().disableRedirects())
                .isTrue();
        assertThat(check.id())
                .isNotIn(
                        checkWith("{secret: db, key: other}").id(),
                        checkWith("{secret: other, key: k}").id());
    }

    private static Check checkWith(String reference) {
        return Specs.only(resolve("type: http, headerFrom: {A: %s}".formatted(reference), Feature.SECRETS))
                .checks()
                .get(0);
    }

    private static Desired resolve(String check, Feature... features) {
        WorkloadSpec spec = new KubernetesSerialization().unmarshal("""
                allocations: [{name: db-0, address: 127.0.0.1}]
                services: [{name: db, port: 80, checks: [{%s}]}]
                """.formatted(check), WorkloadSpec.class);
        return new Resolver(Install.of("c1", Specs.INSTALL.checkTargets(), Set.of(features)), Specs.KEY, spec)
                .resolve(Allocation.listedIn(spec));
    }
}
