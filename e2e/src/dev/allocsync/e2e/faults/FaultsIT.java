package dev.allocsync.e2e.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Rig;
import java.time.Duration;

class FaultsIT {
    @InBothModes(longIn = Mode.CATALOG)
    void aShortSeedKeepsTheBoundsLosesNothingAndConverges(Mode mode, Rig rig) {
        Site site = new Site(rig, mode, new Consul.Options(), 2, Duration.ofSeconds(3), false);

        Run.Result result = new Run(site, mode + "-short", 1).withFaults(6);

        System.out.println(mode + ": " + result);
        assertThat(result.violations())
                .as("violations, with the journal and the logs in %s", result.evidence())
                .isEmpty();
        assertThat(result.mistakes()).isPositive();
        assertThat(result.promises()).isPositive();
        assertThat(result.verdict().checked())
                .as("deaths that no excuse covered")
                .isNotEmpty();
    }
}
