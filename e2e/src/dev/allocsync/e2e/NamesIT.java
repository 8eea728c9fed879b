package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;

class NamesIT {
    @InBothModes
    void consulTakesEveryNameAndReadyNamesThoseThatItsDnsCannotServe(Mode mode, Stage stage) {
        String served = "_disk_stats_" + mode;
        String longest = "x".repeat(255);
        Workload odd = stage.apply("odd", """
                allocations: [{name: a, address: 127.0.0.1}]
                services: [{name: %s, port: 1}, {name: disk.stats, port: 1}, {name: disk_stats, port: 1}, {name: %s, port: 1},
                           {name: "shop:v1/a@b+c=d~e", port: 1}]
                """.formatted(served, longest));

        String message = odd.await("Ready", "True").message();

        assertThat(stage.instances())
                .map(Instance::service)
                .containsExactlyInAnyOrder(served, "disk.stats", "disk_stats", longest, "shop:v1/a@b+c=d~e");
        assertThat(message)
                .contains("services[1].name: Consul's DNS cannot", "services[3].name")
                .doesNotContain("services[0]", "services[2]");
        eventually(() -> assertThat(stage.consul().get("/v1/health/service/shop:v1/a@b+c=d~e"))
                .isNotEmpty());
        eventually(() ->
                assertThat(stage.consul().dns(served + ".service.consul", "A")).containsExactly("127.0.0.1"));
        assertThat(stage.consul().dns("disk.stats.service.consul", "A")).isEmpty();
    }
}
