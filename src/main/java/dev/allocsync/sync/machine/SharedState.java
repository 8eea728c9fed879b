package dev.allocsync.sync.machine;

import dev.allocsync.consul.Layout;
import dev.allocsync.model.Problem;
import dev.allocsync.sync.LocationView;
import dev.allocsync.sync.decide.Circumstances;
import dev.allocsync.sync.observed.KnownLocation;
import dev.allocsync.sync.observed.MemberAgent;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Notices changes of what many decisions and reports depend on: the install's circumstances, and each location's state.
 * It compares those with what they were in the last step, so no input has to know what it may have changed.
 */
final class SharedState {
    private final Parts parts;
    private final Agenda agenda;
    private final Views views;
    private final Map<KnownLocation, OfLocation> locations = new HashMap<>();
    private @Nullable OfInstall install;
    private @Nullable ForReports reports;

    private record OfInstall(Circumstances circumstances, Layout.@Nullable Policy policy) {}

    private record ForReports(List<Problem> outages, boolean isOwner, boolean isRejected) {}

    private record OfLocation(
            LocationView view, boolean isFailing, boolean isShedding, MemberAgent.@Nullable Reach reach) {}

    SharedState(Parts parts, Agenda agenda, Views views) {
        this.parts = parts;
        this.agenda = agenda;
        this.views = views;
    }

    void noticeChanges() {
        Layout layout = parts.locations().layout();
        OfInstall ofInstall = new OfInstall(views.circumstances(), layout == null ? null : layout.policy());
        if (!ofInstall.equals(install)) {
            install = ofInstall;
            agenda.decideAll();
        }
        ForReports forReports = new ForReports(
                parts.locations().outages(),
                parts.ownership().isOwner(),
                parts.ownership().isRejected());
        if (!forReports.equals(reports)) {
            reports = forReports;
            agenda.reportAll();
        }
        boolean hasAnyChanged = false;
        for (KnownLocation location : parts.locations().all()) {
            OfLocation state = new OfLocation(
                    location.view(),
                    location.isFailing(),
                    parts.placement().isShedding(location),
                    location instanceof MemberAgent agent ? agent.reach() : null);
            if (!state.equals(locations.get(location))) {
                locations.put(location, state);
                agenda.decideAt(location);
                hasAnyChanged = true;
            }
        }
        if (hasAnyChanged) {
            agenda.reportDeletions();
        }
        if (locations.size() > parts.locations().all().size()) {
            locations.keySet().retainAll(Set.copyOf(parts.locations().all()));
        }
    }
}
