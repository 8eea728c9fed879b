package dev.allocsync.e2e;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.stream.IntStream;

/** What the operator reads before it lets a workload go. */
class DeletionIT {
    @EndToEnd
    void deletingASmallWorkloadReadsNothingOfALargeOne(Rig rig) {
        Stage stage =
                rig.stage(Mode.CATALOG).set("ALLOCSYNC_SYNC_INTERVAL", "24h").start();
        Workload small = stage.apply("small", spec("small", 1, 1)).awaitReady();
        stage.apply("large", spec("large", 50, 10)).awaitReady();
        stage.proxy().forget();

        small.delete().awaitGone();

        assertThat(stage.proxy().answerBytes())
                .as("bytes in the answers to %s", stage.proxy().requests())
                .isBetween(1L, 8_000L);
        assertThat(stage.instances()).hasSize(500);
    }

    @EndToEnd
    void aDeletionWaitsWhileTheTokenCannotReadTheSeventiethName(Rig rig) {
        String rules = "service_prefix \"\" { policy = \"write\" } node_prefix \"\" { policy = \"write\" }";
        Consul consul = rig.consul(new Consul.Options().acls());
        Consul.Token token = consul.token(rules);
        Stage stage = rig.stage(Mode.CATALOG)
                .consul(consul)
                .set("CONSUL_HTTP_TOKEN", token.secret())
                .start();
        Workload many = stage.apply("many", spec("many", 1, 70)).awaitReady();
        stage.operator().kill();
        consul.setRules(token, rules + " service \"many-69\" { policy = \"deny\" }");

        many.delete();
        stage.operator().start();

        assertThat(many.awaitNotReady("PermissionDenied")).contains("many-69");
        stage.awaitResyncs(2);
        assertThat(many.exists()).isTrue();

        consul.setRules(token, rules);
        many.awaitGone();
        assertThat(stage.instances()).isEmpty();
    }

    private static String spec(String name, int allocations, int services) {
        return IntStream.range(0, allocations)
                        .mapToObj(i -> "{name: a%d, address: 127.0.0.1}".formatted(i))
                        .collect(joining(",", "allocations: [", "]\n"))
                + IntStream.range(0, services)
                        .mapToObj(i -> "{name: %s-%02d}".formatted(name, i))
                        .collect(joining(",", "services: [", "]"));
    }
}
