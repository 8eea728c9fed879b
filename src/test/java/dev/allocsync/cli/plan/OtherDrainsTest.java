package dev.allocsync.cli.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.resolve.Specs;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OtherDrainsTest {
    private static Desired drainedFor(String reason) {
        WorkloadSpec spec = new KubernetesSerialization().unmarshal("""
                allocations: [{name: a, address: 127.0.0.1}]
                services: [{name: web}]
                maintenance: "%s"
                """.formatted(reason), WorkloadSpec.class);
        return new Resolver(Specs.INSTALL, Specs.KEY, spec).resolve(Allocation.listedIn(spec));
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            the files lift a drain           | why | why | ''  | ''  | false |
            the files set one                | ''  | ''  | why | ''  | false |
            all agree                        | why | why | why | ''  | false |
            only the operator sees its cause | why | ''  | ''  | ''  | true  | these files do not change
            the cluster cannot be asked      | why |     | ''  | ''  | false |
            only the user sees its cause     | ''  | why | why | ''  | false | the operator has not done
            the user previews the install's  | ''  | why | why | why | false |
            """)
    void aDrainIsADifferenceUnlessItWillOutlastTheEdit(
            String story,
            String inConsul,
            String applied,
            String inFiles,
            String ofInstall,
            boolean isLeftOut,
            String notice) {
        Instance instance = Specs.only(drainedFor(inConsul));
        List<Entry.CheckState> checks = instance.checks().stream()
                .map(check -> Entry.CheckState.of(check, Health.CRITICAL, inConsul))
                .toList();
        Entry entry = new Entry(instance.id(), instance.definition(), checks, null, true, "", "n1", 0);

        OtherDrains drains = new OtherDrains(
                drainedFor(inFiles),
                List.of(entry),
                () -> applied == null ? Desired.NOTHING : drainedFor(applied),
                ofInstall);

        assertThat(drains.leftOutOf(entry).checks()).isEqualTo(isLeftOut ? List.of() : checks);
        assertThat(drains.notices()).hasSize(notice == null ? 0 : 1).allMatch(one -> one.contains(notice));
    }
}
