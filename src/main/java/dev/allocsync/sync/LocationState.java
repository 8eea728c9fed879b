package dev.allocsync.sync;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Member;
import dev.allocsync.model.Entry;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the machine knows of one location: its entries as last read and since written, and the requests under way. */
final class LocationState {
    final String name;
    /** Counts the install's own locations from 0. A member's has none, and so is negative. */
    final int number;

    /** Whether it is an agent, which probes for itself. */
    final boolean isAgent;

    final @Nullable MemberState member;

    final Map<String, Entry> entries = new HashMap<>();

    /** The IDs of the entries that should move away, because it is overfull. */
    final Set<String> leaving = new HashSet<>();

    /** The IDs that the requests under way write. */
    final Multiset<String> beingWritten = HashMultiset.create();

    /** Those whose last write here has an unknown outcome. */
    final Set<AllocationState> inDoubt = new LinkedHashSet<>();

    /** Those that remove nothing until this location has been read again. */
    final Set<AllocationState> awaitingRead = new LinkedHashSet<>();

    Phase phase;
    int reserved;

    int editWrites;
    int healthWrites;

    /** After edits that got no answer, the next wait a moment. Health does not. */
    long editsPausedUntil;

    int failedEdits;

    /** When the last batch of edits began or ended, and how large the next may be if each change is a request. */
    long lastEditAt;

    int editRoom;

    /** Until then, a write that got no answer may still land. */
    long lateWriteUntil;

    /** When to read it again, for what such a write may have undone. */
    long secondLookAt;

    /** Why the last read failed. Nothing is written here until one succeeds. */
    @Nullable
    ConsulFailure outage;

    int failures;

    @Nullable
    OpenRead openRead;

    long readAt = Step.NEVER;

    long lastReadStart;
    long healthReadAt = Step.NEVER;

    /** Reads leave Consul some rest: none starts before this. */
    long restUntil;

    long healthRestUntil;

    enum Phase {
        /** Consul has it, so any instance may be there. */
        UNREAD,
        /** It is needed for new instances, and its first read creates it. */
        NEW,
        OPEN,
        /** It is empty, and is being removed. */
        CLOSING
    }

    /**
     * A read under way. It holds no write up, so it may be older than the cache for some instances.
     *
     * @param overtaken the IDs that were written at some time since it began
     * @param settles those that were in doubt when it began
     * @param agent the member that is asked itself, if one is
     */
    record OpenRead(
            long start,
            Set<String> overtaken,
            List<AllocationState> settles,
            @Nullable Member agent) {}

    LocationState(String name, int number, boolean isAgent, Phase phase) {
        this.name = name;
        this.number = number;
        this.isAgent = isAgent;
        this.phase = phase;
        member = null;
    }

    LocationState(Member member) {
        name = member.name();
        number = -1;
        isAgent = true;
        phase = Phase.UNREAD;
        this.member = new MemberState(member);
    }

    int size() {
        return entries.size() + reserved;
    }

    boolean isWritable() {
        return phase == Phase.OPEN && outage == null && (member == null || member.isWritable());
    }

    /** The member that writes go to; null if they go to the catalog, or to the install's one agent. */
    @Nullable
    Member route() {
        return member != null && member.isReadAndWrittenItself() ? member.member : null;
    }

    boolean hasTransactions() {
        return !isAgent || (member != null && route() == null);
    }

    /** Whether the cache follows the checks of its entries. */
    boolean isHealthKnown() {
        return isWritable() && (member == null || route() != null);
    }

    boolean isIdle() {
        return openRead == null && beingWritten.isEmpty() && inDoubt.isEmpty();
    }

    /** Brings the next read forward, unless a back-off decides that. */
    void hurry() {
        if (outage == null) {
            readAt = Math.min(readAt, restUntil);
        }
    }
}
