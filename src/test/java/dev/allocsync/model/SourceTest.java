package dev.allocsync.model;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.api.WorkloadSpec;
import io.fabric8.generator.annotation.ValidationRule;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class SourceTest {
    /** The compiler cannot hold the resource's rule, {@link Source#of} and the kinds against each other. */
    @Test
    void theFieldsThatExcludeEachOtherGiveOneKindEach() {
        String rule = WorkloadSpec.class.getAnnotationsByType(ValidationRule.class)[0].value();
        List<String> fields = Pattern.compile("has\\(self\\.(\\w+)\\)")
                .matcher(rule)
                .results()
                .map(field -> field.group(1))
                .toList();

        List<Source> sources = fields.stream()
                .map(field -> field + (field.equals("allocations") ? ": [{name: a}]" : ": {name: a}"))
                .map(yaml -> Source.of(new KubernetesSerialization().unmarshal(yaml, WorkloadSpec.class)))
                .toList();

        assertThat(sources).map(Source::field).isEqualTo(fields);
        assertThat(sources).hasSameSizeAs(Source.class.getPermittedSubclasses());
    }
}
