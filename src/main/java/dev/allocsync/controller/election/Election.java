package dev.allocsync.controller.election;

import static dev.allocsync.controller.election.Leases.endOf;
import static dev.allocsync.controller.election.Leases.holderOf;
import static dev.allocsync.controller.election.Leases.noteOn;
import static dev.allocsync.controller.election.Leases.secondsOf;
import static dev.allocsync.controller.election.Leases.transitionsOf;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.collect.Comparators;
import com.google.common.collect.Iterables;
import dev.allocsync.controller.Refusals;
import dev.allocsync.model.Term;
import dev.allocsync.sync.Standing;
import dev.allocsync.threads.Backoff;
import dev.allocsync.threads.Daemons;
import dev.allocsync.threads.Uptime;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.RequestConfigBuilder;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Leadership by a Lease. It guards the time until which the last renewal lets this replica write.
 *
 * <p>The client's own elector gives up when the API server is away, and tells nothing of the Lease that it took. This
 * one keeps trying, and stops leading only once it sees that another replica has led.
 */
public final class Election implements Leadership {
    private static final Logger LOG = LoggerFactory.getLogger(Election.class);

    /** However long the lease, a standby soon sees that it was given up. */
    private static final Duration LONGEST_RETRY = Duration.ofSeconds(1);

    private static final Duration SHORTEST_TIMEOUT = Duration.ofSeconds(2);

    /** A Lease that ran out this long ago by its holder's clock is taken without watching it first. */
    private static final Duration CLOCK_SKEW = Duration.ofMinutes(1);

    private static final String FORMER_UIDS = "allocsync.dev/former-uids";
    private static final int MAX_FORMER_UIDS = 8;

    /** Follows the Lease's own UID, once that has turned out to be another cluster's too. */
    private static final String UID_SUFFIX = "allocsync.dev/uid-suffix";

    /** It stands until a leader has found that no other cluster leads under this Lease, so that a successor asks again. */
    private static final String MAY_BE_COPY = "allocsync.dev/may-be-copy";

    /** The count of transitions at which a leader gave the Lease up with its fence in place. */
    private static final String RELEASED_AT = "allocsync.dev/released-at";

    private final KubernetesClient client;
    private final String namespace;
    private final String name;
    private final Duration duration;
    private final Offers offers;
    private final String identity =
            requireNonNullElse(System.getenv("HOSTNAME"), "allocsync") + "_" + UUID.randomUUID();

    /** Two, so that the term's end is noticed while a request hangs. */
    private final ScheduledExecutorService threads = Daemons.pool("election", 2);

    private volatile @Nullable Term term;
    private volatile boolean hasResigned;
    private volatile boolean isCutOff;
    private volatile Standing standing = Standing.STANDBY;
    private volatile boolean tookOffer;
    private boolean isPastTerm;

    // Guarded by this.
    private @Nullable Lease known;
    private long renewalSeenAt;
    private boolean hasSeenRenewal;
    private boolean wasReleased;
    private boolean isHandingOver;
    private int failures;

    /**
     * Its requests are not retried, so that a renewal is never older than it seems.
     *
     * @param reachesConsul makes one read, and is only asked while the Lease is on offer
     */
    public Election(
            KubernetesClient client,
            String namespace,
            String clusterId,
            Duration duration,
            BooleanSupplier reachesConsul) {
        // A renewal that hangs must leave time for another within the term.
        Duration timeout = Comparators.max(duration.dividedBy(3), SHORTEST_TIMEOUT);
        this.client = client.newClient(
                        new RequestConfigBuilder(client.getConfiguration().getRequestConfig())
                                .withRequestRetryBackoffLimit(0)
                                .withRequestTimeout((int) timeout.toMillis())
                                .build())
                .adapt(KubernetesClient.class);
        this.namespace = namespace;
        this.name = nameOf(clusterId);
        this.duration = duration;
        offers = new Offers(identity, timeout, reachesConsul);
    }

    public static String nameOf(String clusterId) {
        return CharMatcher.is('-').trimTrailingFrom("allocsync-" + clusterId);
    }

    /** The Leases of that cluster id, in any namespace. */
    public static List<Lease> findAll(KubernetesClient client, String clusterId) {
        return client.leases()
                .inAnyNamespace()
                .withField("metadata.name", nameOf(clusterId))
                .list()
                .getItems();
    }

    /** The namespace of the Lease that was renewed last, so that a process which is run by hand joins the chart's replicas. */
    public static Optional<String> findHome(KubernetesClient client, String clusterId) {
        try {
            return findAll(client, clusterId).stream()
                    .max(comparing(Leases::endOf))
                    .map(lease -> lease.getMetadata().getNamespace());
        } catch (KubernetesClientException failure) {
            if (failure.getCode() != 403) {
                throw failure;
            }
            return Optional.empty();
        }
    }

    /** The UIDs by which a Lease's install has been known, the present one first. */
    public static List<String> uidsOf(Lease lease) {
        return Stream.concat(
                        Stream.of(lease.getMetadata().getUid() + noteOn(lease, UID_SUFFIX)),
                        Splitter.on(',').omitEmptyStrings().splitToStream(noteOn(lease, FORMER_UIDS)))
                .toList();
    }

    public static boolean isHeld(Lease lease) {
        return !holderOf(lease).isEmpty() && endOf(lease).isAfter(Instant.now());
    }

    /** Whether it has run out with no leader giving it up, as it does in a cluster that is a copy of one that still runs. */
    public static boolean mayBeHeldElsewhere(Lease lease) {
        return !isHeld(lease)
                && !UnusedLease.isMarked(lease)
                && !(holderOf(lease).isEmpty() && noteOn(lease, MAY_BE_COPY).isEmpty());
    }

    @Override
    public void campaign(Listener listener) {
        long period = Comparators.min(duration.dividedBy(10), LONGEST_RETRY).toMillis();
        Future<?> unusedRounds =
                threads.scheduleWithFixedDelay(() -> round(listener), 0, period, TimeUnit.MILLISECONDS);
        Future<?> unusedWatch =
                threads.scheduleWithFixedDelay(() -> watchTerm(listener), period, period, TimeUnit.MILLISECONDS);
    }

    /** It goes by the clock, so that a process that was paused does not write before it learns that it was replaced. */
    @Override
    public boolean mayWrite() {
        Term held = term;
        return !hasResigned && held != null && Uptime.now() < held.end();
    }

    @Override
    public void setCutOff(boolean cutOff) {
        isCutOff = cutOff;
    }

    @Override
    public void heed(Standing next) {
        standing = next;
    }

    @Override
    public boolean tookOffer() {
        return tookOffer;
    }

    @Override
    public void resign() {
        hasResigned = true;
        if (term != null) {
            release();
        }
    }

    private synchronized void round(Listener listener) {
        try {
            if (!hasResigned && term == null) {
                tryToLead(listener);
            } else if (!hasResigned) {
                renew(listener);
            }
            failures = 0;
        } catch (KubernetesClientException failure) {
            // A conflict means that another replica was quicker.
            if (failure.getCode() != 409 && Backoff.isWorthLogging(++failures)) {
                LOG.warn("Cannot reach the Lease {}: {}", name, Refusals.causeOf(failure));
            }
        }
    }

    private void tryToLead(Listener listener) {
        Lease found = fetch();
        if (found == null) {
            // A leader makes a deleted Lease anew by itself.
            if (known == null || holderOf(known).isEmpty() || hasExpired(known)) {
                wasReleased = known == null || (isReleased(known) && !mayBeCopy(known));
                hold(recreated(), listener);
            }
            return;
        }
        String holder = holderOf(found);
        if (!holder.isEmpty() && !holder.equals(identity) && (known == null || !holder.equals(holderOf(known)))) {
            LOG.info("The leader is {}", holder);
        }
        if (known == null || !endOf(found).equals(endOf(known))) {
            renewalSeenAt = Uptime.now();
            hasSeenRenewal = known != null;
        }
        known = found;
        String wantedBy = Offers.wantedBy(found);
        if (holder.equals(identity)) {
            // Our last try succeeded, though its answer was lost.
            hold(found, listener);
        } else if (hasExpired(found) || (holder.isEmpty() && (wantedBy.isEmpty() || wantedBy.equals(identity)))) {
            boolean isHandedOver = holder.isEmpty() && wantedBy.equals(identity);
            wasReleased = isReleased(found) && !mayBeCopy(found);
            tookOffer = isHandedOver && Offers.reasonOn(found) == Offer.TARGETS;
            hold(takenOver(isHandedOver ? Offers.accepted(found) : found), listener);
        } else {
            offers.ask(found).ifPresent(wanted -> client.resource(wanted).update());
        }
    }

    private void renew(Listener listener) {
        Lease ours = requireNonNull(known);
        try {
            hold(ours, listener);
        } catch (KubernetesClientException failure) {
            if (failure.getCode() != 409 && failure.getCode() != 404) {
                throw failure;
            }
            Lease found = fetch();
            if (found == null) {
                // Past our term a standby may have led meanwhile, so the fence must be raised.
                wasReleased &= mayWrite();
                hold(recreated(), listener);
            } else if (holderOf(found).equals(identity)) {
                hold(found, listener);
            } else {
                hasResigned = true;
                listener.lost();
            }
        }
    }

    /** Writes the Lease as ours from now on. It fails if the Lease has changed since it was read. */
    private void hold(Lease base, Listener listener) {
        long start = Uptime.now();
        Lease next = base.edit()
                .editOrNewSpec()
                .withHolderIdentity(identity)
                .withLeaseDurationSeconds((int) duration.plusMillis(999).toSeconds())
                .withRenewTime(ZonedDateTime.now(ZoneOffset.UTC))
                .endSpec()
                .build();
        Standing told = standing;
        settleLineage(next, told);
        Optional<Offer> yielded = isHandingOver ? Optional.empty() : offers.lead(next, told.hasLostConsul(), isCutOff);
        Lease stored = base.getMetadata().getUid() == null
                ? client.resource(next).create()
                : client.resource(next).update();
        known = stored;
        hasSeenRenewal = true;
        boolean isFirst = term == null;
        List<String> uids = uidsOf(stored);
        Term renewed = new Term(
                uids.get(0),
                uids.subList(1, uids.size()),
                transitionsOf(stored),
                wasReleased,
                !noteOn(stored, MAY_BE_COPY).isEmpty(),
                start + duration.toNanos() * 2 / 3);
        term = renewed;
        listener.renewed(renewed);
        if (isFirst) {
            LOG.info("The leader is {}", identity);
            // Not on this thread, which must go on renewing.
            Daemons.start("lead", listener::startLeading);
        } else if (yielded.isPresent()) {
            isHandingOver = true;
            Daemons.start("hand-over", () -> listener.handOver(yielded.get()));
        }
    }

    /** Records in the Lease what Consul has told of it. */
    private static void settleLineage(Lease next, Standing told) {
        List<String> uids = uidsOf(next);
        if (told.lineage() == Standing.Lineage.UNKNOWN || !told.lease().equals(uids.get(0))) {
            return;
        }
        Map<String, String> notes = next.getMetadata().getAnnotations();
        notes.remove(MAY_BE_COPY);
        if (told.lineage() != Standing.Lineage.ORIGINAL) {
            notes.put(UID_SUFFIX, "." + UUID.randomUUID().toString().substring(0, 8));
            notes.put(FORMER_UIDS, told.lineage() == Standing.Lineage.COPIED ? asFormer(uids) : "");
        }
    }

    /** A Lease in a snapshot is never renewed, whereas a standby has seen its leader at work. */
    private boolean mayBeCopy(Lease lease) {
        boolean wasJustReleased = isReleased(lease) && endOf(lease).isAfter(Instant.now());
        return !noteOn(lease, MAY_BE_COPY).isEmpty() || !(hasSeenRenewal || wasJustReleased);
    }

    private static String asFormer(List<String> uids) {
        return String.join(",", Iterables.limit(uids, MAX_FORMER_UIDS));
    }

    private Lease takenOver(Lease found) {
        return (mayBeCopy(found) ? Leases.withNote(found, MAY_BE_COPY, "true") : found)
                .edit()
                .editOrNewSpec()
                .withAcquireTime(ZonedDateTime.now(ZoneOffset.UTC))
                .withLeaseTransitions(transitionsOf(found) + 1)
                .endSpec()
                .build();
    }

    private Lease recreated() {
        LeaseBuilder lease = new LeaseBuilder()
                .withNewMetadata()
                .withNamespace(namespace)
                .withName(name)
                .endMetadata()
                .withNewSpec()
                .withAcquireTime(ZonedDateTime.now(ZoneOffset.UTC))
                .withLeaseTransitions(0)
                .endSpec();
        if (known != null) {
            lease.editMetadata()
                    .addToAnnotations(FORMER_UIDS, asFormer(uidsOf(known)))
                    .endMetadata();
        }
        return known != null && mayBeCopy(known) ? Leases.withNote(lease.build(), MAY_BE_COPY, "true") : lease.build();
    }

    private synchronized void release() {
        try {
            Lease found = fetch();
            if (found != null && holderOf(found).equals(identity)) {
                Lease marked = standing.mayReleaseLease()
                        ? Leases.withNote(found, RELEASED_AT, Integer.toString(transitionsOf(found)))
                        : found;
                client.resource(marked.edit()
                                .editSpec()
                                .withHolderIdentity(null)
                                .withRenewTime(ZonedDateTime.now(ZoneOffset.UTC))
                                .endSpec()
                                .build())
                        .update();
            }
        } catch (KubernetesClientException failure) {
            LOG.warn(
                    "Cannot release the Lease, so a standby takes over when it runs out: {}",
                    Refusals.causeOf(failure));
        }
    }

    private void watchTerm(Listener listener) {
        boolean isOver = term != null && !hasResigned && !mayWrite();
        if (isOver && !listener.canGoOnPastTerm()) {
            hasResigned = true;
            listener.lost();
        } else if (isOver && !isPastTerm) {
            LOG.warn("The Lease could not be renewed in time. Until it can, only the status of checks is written");
        } else if (!isOver && isPastTerm && !hasResigned) {
            LOG.info("The Lease is renewed, so everything is written again");
        }
        isPastTerm = isOver;
    }

    private @Nullable Lease fetch() {
        return client.leases().inNamespace(namespace).withName(name).get();
    }

    /** A leader that never reached Consul, an older release or a person may have cleared the holder without fencing an earlier leader out. */
    private static boolean isReleased(Lease lease) {
        return holderOf(lease).isEmpty() && noteOn(lease, RELEASED_AT).equals(Integer.toString(transitionsOf(lease)));
    }

    /** It goes by how long this replica has seen no renewal, since the holder's clock may differ from ours. */
    private boolean hasExpired(Lease lease) {
        return endOf(lease).plus(CLOCK_SKEW).isBefore(Instant.now())
                || Uptime.now() - renewalSeenAt > TimeUnit.SECONDS.toNanos(secondsOf(lease));
    }
}
