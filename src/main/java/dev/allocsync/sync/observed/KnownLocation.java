package dev.allocsync.sync.observed;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.model.Entry;
import dev.allocsync.sync.LocationView;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What is known of one location: its entries as last read and since written, and whether it answers. */
public abstract sealed class KnownLocation permits CatalogNode, LoneAgent, MemberAgent {
    private final String name;
    private final Map<String, Entry> entries = new HashMap<>();

    /** The IDs of those of {@link #entries} that should move away, because it is overfull. */
    private final Set<String> leaving = new HashSet<>();

    private final ReadTimes reads = new ReadTimes();
    private Phase phase;

    /** Why the last read failed. Nothing is written here until one succeeds. */
    private @Nullable ConsulFailure outage;

    /** How many reads in a row have failed, or while it is closing, how many removals. */
    private int failures;

    /** Until then, a write that got no answer may still land. */
    private long lateWriteUntil;

    enum Phase {
        /** Consul has it, so any instance may be there. */
        UNREAD,
        /** It is needed for new instances, and its first read creates it. */
        NEW,
        OPEN,
        /** It is empty, and is being removed. */
        CLOSING
    }

    KnownLocation(String name, Phase phase, long lateWriteUntil) {
        this.name = name;
        this.phase = phase;
        this.lateWriteUntil = lateWriteUntil;
    }

    public abstract LocationView view();

    /** Counts the install's own locations from 0. A member's has none, and so is negative. */
    abstract int number();

    public String name() {
        return name;
    }

    public Collection<Entry> entries() {
        return Collections.unmodifiableCollection(entries.values());
    }

    public boolean isFailing() {
        return outage != null;
    }

    /** Whether Consul has it, and what it holds is not known. */
    public boolean isUnread() {
        return phase == Phase.UNREAD;
    }

    /** When the last read that succeeded began. */
    public long lastReadStart() {
        return reads.lastStart();
    }

    /** Brings the next read forward, unless a back-off decides that. */
    public void hurry() {
        if (outage == null) {
            reads.readSoon();
        }
    }

    /** Consul itself may have changed a check here. */
    public void healthChanged() {
        reads.readHealthSoon();
    }

    /** A write got no answer, and may land until then. What it undoes shows in a read after that. */
    public void expectLateWrite(long until) {
        lateWriteUntil = until;
        reads.lookAgainAt(until);
    }

    ReadTimes reads() {
        return reads;
    }

    Phase phase() {
        return phase;
    }

    @Nullable
    ConsulFailure outage() {
        return outage;
    }

    int failures() {
        return failures;
    }

    boolean isOpen() {
        return phase == Phase.OPEN && outage == null;
    }

    boolean isDenied() {
        return outage != null && outage.kind() == ConsulFailure.Kind.DENIED;
    }

    boolean mayMissLateWrite(OpenRead read) {
        return read.start() < lateWriteUntil;
    }

    int size() {
        return entries.size();
    }

    Set<String> ids() {
        return Collections.unmodifiableSet(entries.keySet());
    }

    @Nullable
    Entry entry(String id) {
        return entries.get(id);
    }

    /** Returns the entry that it replaces. */
    @Nullable
    Entry put(Entry entry) {
        return entries.put(entry.id(), entry);
    }

    @Nullable
    Entry remove(String id) {
        leaving.remove(id);
        return entries.remove(id);
    }

    Set<String> leaving() {
        return Collections.unmodifiableSet(leaving);
    }

    void sendAway(List<String> ids) {
        leaving.addAll(ids);
    }

    void keepAll() {
        leaving.clear();
    }

    void becomeOpen() {
        phase = Phase.OPEN;
        outage = null;
        failures = 0;
    }

    void becomeUnread() {
        phase = Phase.UNREAD;
    }

    void becomeClosing() {
        phase = Phase.CLOSING;
        reads.readAt(0);
    }

    void readFailed(ConsulFailure failure) {
        outage = failure;
        failures++;
    }

    void removalFailed() {
        failures++;
    }
}
