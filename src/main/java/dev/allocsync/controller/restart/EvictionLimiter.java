package dev.allocsync.controller.restart;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Lets a workload lose one Pod at a time. It does no I/O. For one thread at a time. */
final class EvictionLimiter {
    /** A replacement that has not appeared by then is not coming, as after a scale-down. */
    static final Duration REPLACEMENT_WAIT = Duration.ofMinutes(1);

    private final InstantSource clock;

    /** Nothing tells of an earlier leader's eviction once that Pod is gone. What starts by then may be its replacement. */
    private final Instant unsureUntil;

    private @Nullable Eviction last;
    private @Nullable Instant goneAt;

    /**
     * A selected Pod that has not finished.
     *
     * @param startedAt null until its containers run
     * @param evicted whether it is terminating because anyone evicted it
     */
    record Member(String uid, @Nullable Instant startedAt, boolean terminating, boolean evicted) {}

    private record Eviction(String uid, Set<String> peers, Duration grace) {}

    EvictionLimiter(InstantSource clock) {
        this.clock = clock;
        unsureUntil = clock.instant().plus(REPLACEMENT_WAIT);
    }

    void evicted(String uid, List<Member> members, Duration grace) {
        last = new Eviction(uid, members.stream().map(Member::uid).collect(toSet()), grace);
        goneAt = null;
    }

    /** Whether the last evicted Pod is gone, and its replacement's grace has ended. */
    boolean isFree(List<Member> members, Duration grace) {
        if (last == null) {
            // An earlier leader's eviction, or a drain's. Whatever has yet to start may be its replacement.
            members.stream()
                    .filter(Member::evicted)
                    .findFirst()
                    .ifPresent(leaving -> evicted(
                            leaving.uid(),
                            members.stream()
                                    .filter(one -> one.startedAt() != null)
                                    .toList(),
                            grace));
        }
        if (last != null && isOver(last, members)) {
            last = null;
        }
        return last == null && members.stream().noneMatch(one -> one.evicted() || mayBeYoungReplacement(one, grace));
    }

    /** Pods that start later do not count, or a workload that keeps starting some would never lose an ill one. */
    private boolean mayBeYoungReplacement(Member member, Duration grace) {
        Instant now = clock.instant();
        Instant started = member.startedAt();
        if (started == null) {
            return !member.terminating() && now.isBefore(unsureUntil);
        }
        return started.isBefore(unsureUntil) && now.isBefore(started.plus(grace));
    }

    boolean isWaiting() {
        return last != null;
    }

    private boolean isOver(Eviction eviction, List<Member> members) {
        if (members.stream().anyMatch(one -> one.uid().equals(eviction.uid()))) {
            return false;
        }
        Instant now = clock.instant();
        goneAt = requireNonNullElse(goneAt, now);
        List<Member> newcomers = members.stream()
                .filter(one -> !one.terminating() && !eviction.peers().contains(one.uid()))
                .toList();
        return newcomers.isEmpty()
                ? !now.isBefore(goneAt.plus(REPLACEMENT_WAIT))
                : newcomers.stream()
                        .allMatch(one -> one.startedAt() != null
                                && !now.isBefore(one.startedAt().plus(eviction.grace())));
    }
}
