package dev.allocsync.controller.sweep;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableMultimap;
import com.google.common.net.InetAddresses;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Install;
import dev.allocsync.model.Policy;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OrphanTrialTest {
    private static final Map<String, String> NAMES = Map.of("live.test", "127.0.0.1", "barred.test", "127.9.0.1");

    @ParameterizedTest
    @CsvSource({
        "127.0.0.1, 80, ''",
        "live.test, 80, ''",
        "127.0.0.2, 80, .*accepts no connection",
        "gone.test, 80, .*does not resolve",
        "127.0.0.3, 0, .*another Pod",
        "127.0.0.2, 0, not judged",
        "127.9.0.1, 80, not judged",
        "barred.test, 80, not judged"
    })
    void anOrphanIsTriedOnlyWithinTheCheckTargets(String address, int port, String finding) throws IOException {
        OrphanTrial trial = new OrphanTrial(
                new Install("c1", CheckTargets.parse("127.0.0.0/24"), Set.of(), Policy.NONE),
                (workload, host) -> completedFuture(
                        NAMES.containsKey(host) ? List.of(InetAddresses.forString(NAMES.get(host))) : List.of()),
                (targets, timeout) -> {
                    assertThat(targets).allMatch(target -> target.host().startsWith("127.0.0."));
                    return targets.get(0).host().equals("127.0.0.1") ? Set.copyOf(targets) : Set.of();
                });
        Map<String, String> marks = Map.of("allocsync-workload", "shop/web", "allocsync-allocation", "web-0");
        Definition definition = new Definition("web", address, port, List.of(), marks, false, 1, 1, Map.of());

        Map<String, String> findings = trial.judge(
                List.of(new Entry("id", definition, List.of(), null, true, "", "node", 1)),
                ImmutableMultimap.of("127.0.0.1", "shop/web-0", "127.0.0.3", "bank/web-0"));

        assertThat(findings.getOrDefault("id", "not judged")).matches(finding);
    }
}
