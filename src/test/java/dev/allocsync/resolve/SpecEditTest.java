package dev.allocsync.resolve;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.api.WorkloadSpec;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SpecEditTest {
    private static WorkloadSpec spec(String yaml) {
        return new KubernetesSerialization().unmarshal(yaml, WorkloadSpec.class);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {name: a, port: 1}, {name: b, port: 2}         | {name: a, port: 1}, {name: b, port: 2}
            {name: b, port: 2}                             | {name: b, port: 2}
            {name: renamed, port: '1'}                     | {name: a, port: 1}
            {name: A, port: 9}                             | {name: a, port: 1}
            {name: other, port: 9}                         | ''
            {name: b, port: 1}                             | {name: b, port: 2}
            {name: b, port: 2}, {name: '$(typo)', port: 1} | {name: a, port: 1}, {name: b, port: 2}
            """)
    void aServiceStaysIfItsNameDoesOrANewNameHasItsPort(String newer, String kept) {
        WorkloadSpec applied = spec("services: [{name: a, port: 1}, {name: b, port: 2}]");

        assertThat(SpecEdit.amend(applied, spec("services: [" + newer + "]")))
                .isEqualTo(spec("services: [" + kept + "]"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            allocations: [{name: b, address: other}]           | {name: b, maintenance: ''}
            allocations: [{name: a, maintenance: x}, {name: c}] | {name: a, maintenance: x}, {name: b, maintenance: disk}
            podSelector: {}                                    | {name: a}, {name: b, maintenance: disk}
            services: []                                       | ''
            """)
    void aListLosesAllocationsOnlyIfItGainsNoneAndTakesDrainsAtOnce(String newer, String kept) {
        WorkloadSpec applied = spec("allocations: [{name: a}, {name: b, maintenance: disk}]");

        assertThat(SpecEdit.amend(applied, spec(newer))).isEqualTo(spec("allocations: [" + kept + "]"));
    }
}
