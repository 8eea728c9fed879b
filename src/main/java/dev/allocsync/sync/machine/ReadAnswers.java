package dev.allocsync.sync.machine;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.SyncedService;
import dev.allocsync.model.Entry;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.Authority;
import dev.allocsync.sync.Input;
import dev.allocsync.sync.observed.EntryCache;
import dev.allocsync.sync.observed.KnownLocation;
import dev.allocsync.sync.observed.Locations;
import dev.allocsync.sync.observed.MemberAgent;
import dev.allocsync.sync.observed.Members;
import dev.allocsync.sync.observed.OpenRead;
import dev.allocsync.sync.observed.Resync;
import dev.allocsync.sync.step.Step;
import dev.allocsync.sync.write.OpenWrites;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/** Takes in what surveys and reads of Consul find. */
final class ReadAnswers {
    private final Parts parts;
    private final Locations locations;
    private final Resync resync;
    private final Agenda agenda;

    ReadAnswers(Parts parts, Agenda agenda) {
        this.parts = parts;
        this.locations = parts.locations();
        this.resync = parts.resync();
        this.agenda = agenda;
    }

    void surveyed(Layout layout) {
        boolean wasFailing = locations.isSurveyFailing();
        boolean isFirst = resync.awaitsFirstSurvey();
        boolean isAfresh = resync.surveyed(layout);
        List<MemberAgent> changed = parts.members().surveyed(layout.members(), isFirst);
        parts.members().forgetGone(parts.writes().busyLocations()).forEach(parts.batching()::forget);
        if (!changed.isEmpty()) {
            parts.workloads().allocations().filter(this::hasAnotherAgent).forEach(agenda::decide);
        }
        if (isAfresh) {
            // What failed before may work now.
            parts.workloads()
                    .all()
                    .forEach(workload ->
                            agenda.decide(workload, workload.backoff().clear()));
        }
        resyncIfDue(isAfresh);
        noteRecovery(wasFailing);
    }

    void surveyFailed(ConsulFailure failure) {
        resync.surveyFailed(failure);
        if (locations.isSurveyFailing() && !resync.awaitsFirstSurvey()) {
            resyncIfDue(false);
        }
    }

    void read(Input.Read answer) {
        KnownLocation location = locations.get(answer.location());
        OpenRead read = parts.reads().end(location);
        OpenWrites.Overlap writes = parts.writes().readEnded(location.name());
        boolean wasEmpty = location.entries().isEmpty();
        boolean wasFailing = location.isFailing();
        boolean wasKnown = locations.isInUse(location.name());
        boolean wasUnread = location.isUnread();
        if (!parts.reads().accept(location, read)) {
            return;
        }
        EntryCache.Difference difference = replaceEntries(location, answer.entries(), writes.overtaken());
        if (wasUnread) {
            parts.watches().firstRead(location);
            location.entries().forEach(this::watchIfThreatened);
        } else if (wasKnown && difference.isDrift()) {
            parts.watches().watch(location.name());
            difference.deleted().forEach(this::noteLoss);
        }
        if (location instanceof MemberAgent agent) {
            agent.wasRead(read, !writes.overtaken().isEmpty());
        }
        agenda.wasRead(location.name());
        settleDoubts(location, writes);
        if (parts.placement().pickLeaving(location)) {
            agenda.decideAt(location);
        }
        if (wasFailing) {
            parts.workloads()
                    .all()
                    .forEach(workload ->
                            agenda.decide(workload, workload.backoff().retryDue(Step.NEVER)));
        }
        noteRecovery(wasFailing);
        parts.placement().adviseSpreading(location);
        if (wasEmpty && resync.isUnused(location, read) && mayRemove(location)) {
            resync.close(location);
        }
        resync.wasRead(location, read);
    }

    void healthRead(Input.HealthRead answer) {
        KnownLocation location = locations.get(answer.location());
        OpenRead read = parts.reads().end(location);
        Set<String> overtaken = parts.writes().readEnded(location.name()).overtaken();
        parts.reads().accept(location, read);
        for (Entry entry : answer.changed()) {
            if (overtaken.contains(entry.id())
                    || !Objects.equals(read.agent(), location.view().agent())) {
                location.healthChanged();
            } else {
                agenda.decideFor(parts.cache().put(location, entry));
            }
        }
    }

    void readFailed(Input.ReadFailed answer) {
        KnownLocation location = locations.get(answer.location());
        parts.writes().readEnded(location.name());
        parts.reads().failed(location, parts.reads().end(location), answer.failure());
        if (locations.find(location.name()) == null) {
            // Consul has denied the new node, so its instances need another.
            agenda.decideAt(location);
        }
    }

    void locationRemoved(Input.LocationRemoved answer) {
        resync.removed(locations.get(answer.location()), answer.isGone());
        if (answer.isGone()) {
            parts.batching().forget(answer.location());
        }
    }

    /** The watch begins before the syncer's first deletion, which would otherwise last until the next resync. */
    void syncedServicesListed(@Nullable List<SyncedService> services) {
        if (parts.losses().listed(services)) {
            locations.all().forEach(location -> location.entries().forEach(this::watchIfThreatened));
        }
    }

    private void resyncIfDue(boolean isAfresh) {
        if (resync.beginIfDue(isAfresh)) {
            parts.hosts().refresh(parts.declared());
            agenda.resyncBegan();
            parts.losses().refresh();
        }
    }

    private boolean hasAnotherAgent(AllocationKey allocation) {
        Members members = parts.members();
        return !Objects.equals(members.agentFor(parts.declared().of(allocation)), members.agentOf(allocation));
    }

    private EntryCache.Difference replaceEntries(KnownLocation location, List<Entry> entries, Set<String> overtaken) {
        EntryCache.Difference difference = parts.cache().replace(location, entries, overtaken);
        agenda.decideFor(difference.changed());
        difference.missing().stream()
                .map(parts.declared()::wanting)
                .filter(Objects::nonNull)
                .forEach(allocation -> parts.placement().returnTo(allocation, location));
        return difference;
    }

    /** An entry that has only moved, or that was to go, is no loss. */
    private void noteLoss(Entry entry) {
        if (parts.declared().wanting(entry.id()) != null
                && parts.cache().withId(entry.id()).stream().noneMatch(Entry::settled)) {
            parts.losses().found(entry);
        }
    }

    private void watchIfThreatened(Entry entry) {
        if (parts.losses().isThreatened(entry)) {
            parts.watches().watch(entry.location());
        }
    }

    private void settleDoubts(KnownLocation location, OpenWrites.Overlap writes) {
        parts.writes().settle(location.name(), writes);
        writes.settled().forEach(agenda::decide);
        if (parts.writes().hasDoubtAt(location.name())) {
            location.hurry();
        }
    }

    /** Entries that have gone may only be hidden from the token, which the failure of their repair then shows. */
    private boolean mayRemove(KnownLocation location) {
        return !parts.writes().busyLocations().contains(location.name())
                && parts.ownership().authority() == Authority.ALL
                && parts.workloads().all().stream()
                        .allMatch(workload -> workload.backoff().isEmpty());
    }

    private void noteRecovery(boolean wasFailing) {
        if (wasFailing && !locations.hasOutage()) {
            parts.step().log(Level.INFO, null, "Consul answers again");
        }
    }
}
