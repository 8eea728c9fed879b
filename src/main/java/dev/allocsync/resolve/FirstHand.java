package dev.allocsync.resolve;

import com.google.common.net.InetAddresses;
import dev.allocsync.api.CheckSpec;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Check;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Health;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Problem;
import dev.allocsync.model.ReadinessCheck;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Schedule;
import dev.allocsync.model.Target;
import dev.allocsync.model.Unconfirmed;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** What an instance must show for itself while its allocation is {@link Unconfirmed}. */
final class FirstHand {
    private static final Schedule TRIES = new Schedule(Duration.ofSeconds(2), Duration.ofSeconds(2), 1, 0, 1);

    private FirstHand() {}

    /** Whether the service may be registered on it. A stranger at a lost address would accept a connection too. */
    static boolean allows(Allocation allocation, ServiceSpec service) {
        return !allocation.isUnconfirmed(Unconfirmed.Kind.ADDRESS)
                || service.checks().stream()
                        .anyMatch(check -> check.setsTag().isEmpty()
                                && (check.type() == CheckSpec.Type.HTTP || check.type() == CheckSpec.Type.GRPC));
    }

    /** What the workload's {@code Ready} says of it. A lost node shows in health alone. */
    static Optional<Problem> problemOf(Allocation allocation, boolean hasInstances) {
        return Optional.ofNullable(allocation.unconfirmed()).flatMap(news -> switch (news.kind()) {
            case READINESS -> Optional.empty();
            case STATUS ->
                Optional.of(new Problem(Reason.HELD, news.why() + "; its instances stay for five minutes at most"));
            case ADDRESS ->
                Optional.of(
                        hasInstances
                                ? new Problem(
                                        Reason.HELD,
                                        news.why()
                                                + "; instances with an HTTP or gRPC check stay at the last one for five minutes at most")
                                : new Problem(Reason.ALLOCATION_UNRESOLVED, news.why()));
        });
    }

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
