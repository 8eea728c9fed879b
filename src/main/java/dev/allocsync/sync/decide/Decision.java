package dev.allocsync.sync.decide;

import dev.allocsync.model.Reading;
import dev.allocsync.plan.Plan;
import dev.allocsync.plan.Successors;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What to do about one allocation now, and how it stands.
 *
 * @param plan without the changes that wait out a back-off, or for their successors. Its new entries have no location yet
 * @param editUrgency of its registrations, or else its removals; null if none of them may be written now
 * @param asSuccessor how far its instances are, for the entries that they replace
 * @param presences by the name of each service that it passes in, or is about to
 * @param isPending whether it has something to register or remove, now or later
 * @param isInSync whether Consul holds all that it asks, with its health
 * @param failedWrites the earlier failures that its writes fall under
 * @param awaitedReads the locations that must be read again before an old entry may go
 * @param readings how its checks with {@code checkRestart} stand
 */
public record Decision(
        Plan plan,
        @Nullable Urgency editUrgency,
        Successors asSuccessor,
        Map<String, Presence> presences,
        boolean isPending,
        boolean isInSync,
        List<WriteTopic> failedWrites,
        List<AwaitedRead> awaitedReads,
        Assessment assessment,
        List<Reading> readings) {

    /** @param isUrgent whether it is worth bringing the read forward */
    public record AwaitedRead(String location, boolean isUrgent) {}
}
