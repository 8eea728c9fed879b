package dev.allocsync.model;

import com.google.common.net.InetAddresses;
import java.util.Optional;

/**
 * What is kept of an instance that is tried by TCP, since its own checks may not be running.
 *
 * @param isMarked whether it has this install's {@link ReachableCheck}
 */
public record TriedInstance(String node, String id, String service, Target target, boolean isMarked) {

    /** Empty if its own checks have taken it out, or it has no port at an IP address within the check targets. */
    public static Optional<TriedInstance> of(Entry entry, Install install) {
        Definition at = entry.definition();
        boolean isMarked = entry.check(ReachableCheck.idOf(entry.id(), install.clusterId())) != null;
        boolean mayBeTried = at.port() > 0
                && Hosts.isIp(at.address())
                && install.checkTargets().allows(InetAddresses.forString(at.address()));
        return mayBeTried && (isMarked || ReachableCheck.removedFrom(entry).ownHealth() != Health.CRITICAL)
                ? Optional.of(new TriedInstance(
                        entry.location(), entry.id(), at.name(), new Target(at.address(), at.port(), false), isMarked))
                : Optional.empty();
    }

    public TriedInstance withMark(boolean mark) {
        return new TriedInstance(node, id, service, target, mark);
    }
}
