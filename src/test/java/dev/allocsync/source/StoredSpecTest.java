package dev.allocsync.source;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.api.WorkloadSpec;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StoredSpecTest {
    /** A value that the encoding took for unset would make a new leader follow another spec than the old one did. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "podSelector: {}\ncanarySelector: {matchLabels: {track: ''}}\nupdateStrategy: safe",
                "podSelector: {matchExpressions: [{key: a, operator: Exists}]}\nidentity: {serviceAccountName: a}",
                "allocations: [{name: a, ports: {p: 0}, labels: {l: ''}, driverNetwork: {address: b, ports: {p: 0}}}]",
                "serviceRef: {name: a, expose: endpoints}\nupstreams: [{service: a, port: 1, tags: ['']}]",
                """
        services:
          - {name: a, port: 0, tags: [''], meta: {m: ''}, weights: {warning: 0}, canaryWeights: {}, readiness: pod}
          - name: b
            port: '80'
            addressMode: auto
            onUpdate: requireHealthy
            checkRestart: {limit: 2, ignoreWarnings: true}
            checks:
              - {type: http, port: 0, protocol: http, header: {A: [], B: ['']}, initialStatus: passing}
              - {type: script, args: [''], checkRestart: {limit: 0, ignoreWarnings: false}}
              - {type: tcp, checkRestart: {}}
        """
            })
    void aSpecComesBackAsItWas(String yaml) {
        WorkloadSpec spec = new KubernetesSerialization().unmarshal(yaml, WorkloadSpec.class);

        assertThat(StoredSpec.decode(StoredSpec.encode(spec))).contains(spec);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "not base64", "bm90IGd6aXA="})
    void aStatusThatWasEditedByHandHasNone(String text) {
        assertThat(StoredSpec.decode(text)).isEmpty();
    }
}
