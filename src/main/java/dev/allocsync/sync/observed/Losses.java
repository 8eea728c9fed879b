package dev.allocsync.sync.observed;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import dev.allocsync.consul.SyncedService;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.step.Step;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Tells when another tool deletes a workload's instances. One loss may be a restore, so that takes a second loss of the
 * same instance, or a consul-k8s syncer that holds its name and tag.
 */
public final class Losses {
    private final Step step;
    private final Map<WorkloadKey, Notice> notices = new HashMap<>();

    /** By the ID of each instance that was lately lost, until when that is remembered. */
    private final Map<String, Long> lost = new HashMap<>();

    /** By name, in lower case. */
    private ListMultimap<String, SyncedService> synced = ImmutableListMultimap.of();

    private boolean isListing;

    private record Notice(String words, long until) {}

    public Losses(Step step) {
        this.step = step;
    }

    /** Call it at the start of each resync. */
    public void refresh() {
        lost.values().removeIf(until -> until <= step.now());
        notices.values().removeIf(notice -> notice.until() <= step.now());
        if (!isListing) {
            isListing = true;
            step.emit(new Effect.ListSyncedServices());
        }
    }

    /** Returns whether a syncer holds anything. */
    public boolean listed(@Nullable List<SyncedService> services) {
        isListing = false;
        if (services != null) {
            synced = Multimaps.index(services, service -> Ascii.toLowerCase(service.name()));
        }
        return !synced.isEmpty();
    }

    /** Whether a syncer is going to delete it. */
    public boolean isThreatened(Entry entry) {
        return !synced.isEmpty() && syncerOf(entry).isPresent();
    }

    /** A read has found a wanted entry deleted. */
    public void found(Entry entry) {
        long until = step.in(Watches.LENGTH);
        Long earlier = lost.put(entry.id(), until);
        Optional<SyncedService> syncer = syncerOf(entry);
        if (syncer.isEmpty() && (earlier == null || earlier <= step.now())) {
            return;
        }
        String words =
                "something else deletes instances of " + entry.definition().name()
                        + ", and each is registered again at once"
                        + syncer.map(Losses::cureFor).orElse("");
        // The first service stands for all, so that the status does not alternate.
        String standing = noticeOn(entry.workload()).orElse("");
        if (standing.isEmpty()) {
            step.emit(new Effect.News(entry.workload(), "DeletedByOthers", true, "S" + words.substring(1)));
        }
        notices.put(entry.workload(), new Notice(standing.isEmpty() ? words : standing, until));
    }

    public Optional<String> noticeOn(WorkloadKey workload) {
        return current(workload).map(Notice::words);
    }

    public long noticeEndsAt(WorkloadKey workload) {
        return current(workload).map(Notice::until).orElse(Step.NEVER);
    }

    private Optional<Notice> current(WorkloadKey workload) {
        return Optional.ofNullable(notices.get(workload)).filter(notice -> notice.until() > step.now());
    }

    private Optional<SyncedService> syncerOf(Entry entry) {
        return synced.get(Ascii.toLowerCase(entry.definition().name())).stream()
                .filter(service -> entry.definition().tags().contains(service.tag()))
                .findFirst();
    }

    private static String cureFor(SyncedService syncer) {
        return ": consul-k8s's catalog sync, on the node " + Text.quote(syncer.node())
                + ", deletes all instances of this name with the tag " + Text.quote(syncer.tag())
                + " but its own. Give that syncer another tag (syncCatalog.k8sTag), or move its cluster to allocsync";
    }
}
