package dev.allocsync.cli.plan;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Ascii;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.ListedInstance;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Text;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Finds the instances to add that someone else has registered already, so that consumers would get them twice. */
final class DoubleListings {
    private record Place(String service, String address, int port) {
        Place {
            service = Ascii.toLowerCase(service);
            address = Hosts.canonical(Ascii.toLowerCase(address));
        }
    }

    private DoubleListings() {}

    static List<Diagnostic> warnings(Report report, List<Report.Difference> changes, ConsulClient consul)
            throws ConsulFailure {
        ListMultimap<Report.Action, Report.Difference> byAction = Multimaps.index(changes, Report.Difference::action);
        List<Report.Difference> additions = byAction.get(Report.Action.ADD);
        Set<String> leaving = byAction.get(Report.Action.REMOVE).stream()
                .map(removal -> removal.instance().id())
                .collect(toSet());
        Set<String> names = additions.stream()
                .map(addition -> addition.instance().service())
                .collect(toCollection(TreeSet::new));
        ListMultimap<Place, ListedInstance> listed = Multimaps.index(
                ListedInstance.read(consul, names),
                one -> new Place(
                        one.entry().definition().name(),
                        one.address(),
                        one.entry().definition().port()));
        Map<String, Report.Workload> workloads = new HashMap<>();
        report.workloads().forEach(workload -> workloads.put(workload.namespace() + "/" + workload.name(), workload));
        List<Diagnostic> warnings = new ArrayList<>();
        for (Report.Difference addition : additions) {
            Report.Shown added = addition.instance();
            Report.Workload workload = requireNonNull(workloads.get(addition.workload()));
            for (ListedInstance other : listed.get(new Place(added.service(), added.address(), added.port()))) {
                if (!other.entry().id().equals(added.id())
                        && !leaving.contains(other.entry().id())) {
                    warnings.add(new Diagnostic(
                            workload.file(), workload.line(), addition.workload(), "", describe(added, other)));
                }
            }
        }
        return warnings;
    }

    private static String describe(Report.Shown added, ListedInstance other) {
        Entry entry = other.entry();
        String who = other.cluster().isEmpty()
                ? "someone else, as " + Text.quote(entry.id())
                : "the workload " + Text.quote(entry.workload().toString()) + " of the cluster id "
                        + Text.quote(other.cluster());
        return added.service() + " at " + added.endpoint() + " is already listed on the node "
                + Text.quote(entry.location()) + " by " + who
                + "; consumers will get it twice until that registration is removed";
    }
}
