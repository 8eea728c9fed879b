package dev.allocsync.controller.election;

import static dev.allocsync.controller.election.Leases.noteOn;

import com.google.common.base.Ascii;
import com.google.common.primitives.Longs;
import dev.allocsync.threads.Daemons;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Hands the Lease from a leader in trouble to a standby, through annotations. The leader offers it, a standby that has
 * read Consul asks for it, and the leader yields. No call waits for Consul, and the election makes them one at a time.
 */
final class Offers {
    private static final String OFFERED_BY = "allocsync.dev/offered-by";
    private static final String OFFERED_FOR = "allocsync.dev/offered-for";
    private static final String WANTED_BY = "allocsync.dev/wanted-by";

    /** When the Lease last changed hands for {@link Offer#CONSUL}, in seconds since 1970. */
    private static final String HANDED_OVER_AT = "allocsync.dev/handed-over-at";

    /** A Consul that comes and goes must not keep the replicas restarting. */
    private static final Duration BETWEEN_HANDOVERS = Duration.ofMinutes(5);

    private final String identity;
    private final Duration readTimeout;
    private final BooleanSupplier reachesConsul;
    private @Nullable CompletableFuture<Boolean> read;

    /** @param reachesConsul may block. An answer after {@code readTimeout} is none */
    Offers(String identity, Duration readTimeout, BooleanSupplier reachesConsul) {
        this.identity = identity;
        this.readTimeout = readTimeout;
        this.reachesConsul = reachesConsul;
    }

    /** Empty if no standby has asked. */
    static String wantedBy(Lease lease) {
        return noteOn(lease, WANTED_BY);
    }

    /** A leader of release 0.2.0 gives no reason, and has only one. */
    static Offer reasonOn(Lease lease) {
        return noteOn(lease, OFFERED_FOR).equals(wordFor(Offer.CONSUL)) ? Offer.CONSUL : Offer.TARGETS;
    }

    /** For the leader: makes or withdraws its offer in the Lease that it is about to write. Returns whether it yields. */
    Optional<Offer> lead(Lease next, boolean hasLostConsul, boolean isCutOff) {
        Map<String, String> notes = next.getMetadata().getAnnotations();
        boolean isForConsul = hasLostConsul && !wasHandedOverLately(next);
        if (!isForConsul && !isCutOff) {
            read = null;
            notes.keySet().removeAll(Set.of(OFFERED_BY, OFFERED_FOR, WANTED_BY));
            return Optional.empty();
        }
        Offer offer = isForConsul ? Offer.CONSUL : Offer.TARGETS;
        notes.put(OFFERED_BY, identity);
        notes.put(OFFERED_FOR, wordFor(offer));
        if (wantedBy(next).isEmpty()) {
            read = null;
            return Optional.empty();
        }
        if (offer == Offer.TARGETS) {
            return Optional.of(offer);
        }
        // Consul may be back for everyone.
        Optional<Boolean> isBack = readConsul();
        if (isBack.orElse(false)) {
            notes.remove(WANTED_BY);
        }
        return isBack.filter(back -> !back).map(unused -> offer);
    }

    /** For a standby: gives the Lease with its request, when that is to be written. */
    Optional<Lease> ask(Lease found) {
        String holder = Leases.holderOf(found);
        if (holder.isEmpty()
                || !holder.equals(noteOn(found, OFFERED_BY))
                || !wantedBy(found).isEmpty()) {
            read = null;
            return Optional.empty();
        }
        return readConsul().filter(reached -> reached).map(unused -> Leases.withNote(found, WANTED_BY, identity));
    }

    /** For the standby that takes the Lease which it has asked for. */
    static Lease accepted(Lease lease) {
        return reasonOn(lease) == Offer.CONSUL
                ? Leases.withNote(
                        lease, HANDED_OVER_AT, Long.toString(Instant.now().getEpochSecond()))
                : lease;
    }

    /** Starts a read unless one is under way. Gives each result once. */
    private Optional<Boolean> readConsul() {
        if (read == null) {
            read = CompletableFuture.supplyAsync(reachesConsul::getAsBoolean, work -> Daemons.start("offer", work))
                    .completeOnTimeout(false, readTimeout.toMillis(), TimeUnit.MILLISECONDS);
        }
        Optional<Boolean> result = Optional.ofNullable(read.getNow(null));
        read = result.isPresent() ? null : read;
        return result;
    }

    private static boolean wasHandedOverLately(Lease lease) {
        Long at = Longs.tryParse(noteOn(lease, HANDED_OVER_AT));
        return at != null && Math.abs(Instant.now().getEpochSecond() - at) < BETWEEN_HANDOVERS.toSeconds();
    }

    private static String wordFor(Offer offer) {
        return Ascii.toLowerCase(offer.name());
    }
}
