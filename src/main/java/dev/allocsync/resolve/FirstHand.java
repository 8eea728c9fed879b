package dev.allocsync.resolve;

import com.google.common.net.InetAddresses;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Check;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Health;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Probe;
import dev.allocsync.model.ReadinessCheck;
import dev.allocsync.model.Schedule;
import dev.allocsync.model.Target;
import dev.allocsync.model.Unconfirmed;
import java.time.Duration;
import java.util.List;

/** What an instance must show for itself while its allocation is {@link Unconfirmed}. */
final class FirstHand {
    private static final Schedule TRIES = new Schedule(Duration.ofSeconds(2), Duration.ofSeconds(2), 1, 0, 1);

    private FirstHand() {}

    /**
     * Where the readiness check of an instance that Kubernetes last called ready takes its status from.
     *
     * @param own the instance's other checks. A script tells nothing, since it cannot be started on a lost node
     */
    static Probe readinessOf(Allocation allocation, Definition instance, List<Check> own, CheckTargets allowed) {
        if (own.stream()
                .anyMatch(check -> check.probe() instanceof Probe.Periodic probe
                        && probe.onNetwork().isPresent())) {
            return ReadinessCheck.READY;
        }
        String host = instance.address();
        boolean trusted = allocation.isPodAt(host);
        boolean mayTry = trusted || !Hosts.isIp(host) || allowed.allows(InetAddresses.forString(host));
        return instance.port() != 0 && mayTry
                ? new Probe.Reach(new Probe.Tcp(TRIES, new Target(host, instance.port(), trusted)))
                : new Probe.Fixed(Health.CRITICAL, "Its node is not ready, and it has no port that may be tried");
    }
}
