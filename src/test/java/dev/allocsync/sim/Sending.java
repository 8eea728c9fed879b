package dev.allocsync.sim;

import dev.allocsync.model.Entry;
import dev.allocsync.sync.Effect;
import java.util.List;
import java.util.Optional;

/** A request on its way to Consul, and how things stood when it was sent. */
final class Sending {
    final Replica sender;
    final Effect.Request request;
    final long at;

    /** Whether a later leader had written by then, or another install had the cluster id. */
    final boolean wasReplaced;

    long givenUpAt = Long.MAX_VALUE;

    private final World world;

    Sending(World world, Replica sender, Effect.Request request) {
        this.world = world;
        this.sender = sender;
        this.request = request;
        at = world.time.now();
        wasReplaced = sender.cluster.lastWriter > sender.epoch || !world.isOwner(sender.cluster);
    }

    boolean isOfFormerLeader() {
        return !sender.cluster.leader().equals(Optional.of(sender)) || !world.isOwner(sender.cluster);
    }

    boolean isLate() {
        return isOfFormerLeader() || world.time.now() >= givenUpAt;
    }

    /** Those that it writes or removes. */
    List<Entry> entries() {
        return request instanceof Effect.Write write
                ? write.items().stream().map(item -> item.change().entry()).toList()
                : List.of();
    }
}
