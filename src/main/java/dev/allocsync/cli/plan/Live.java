package dev.allocsync.cli.plan;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Suppliers;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Streams;
import com.google.common.net.HostAndPort;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Check;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Install;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Observed;
import dev.allocsync.plan.Plan;
import dev.allocsync.plan.WorkloadPlanner;
import dev.allocsync.resolve.Resolver;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Compares workloads with one reading of Consul. It has no means to write. */
public final class Live {
    private final Install install;
    private final ListMultimap<String, Entry> byId;
    private final ListMultimap<WorkloadKey, Entry> owned;
    private final Cluster kubernetes;
    private final boolean prune;
    private final List<Report.Difference> differences = new ArrayList<>();

    /** Finds the Pods or the Service's addresses of a workload, and what it asks now. */
    public interface Cluster {
        Desired resolve(WorkloadKey key, WorkloadSpec spec, Resolver resolver);

        /** What the workload's applied spec gives, as far as the cluster tells. */
        Desired applied(WorkloadKey key);
    }

    /** @param prune whether workloads that the files lack count as deleted */
    public Live(Install install, List<Entry> entries, Cluster kubernetes, boolean prune) {
        this.install = install;
        this.kubernetes = kubernetes;
        this.prune = prune;
        // The operator rewrites an entry when its own token changes, which no manifest causes and no consumer sees.
        List<Entry> plain = entries.stream()
                .map(entry -> entry.writtenBy(""))
                .sorted(comparing(Entry::id))
                .toList();
        byId = Multimaps.index(plain, Entry::id);
        owned = Multimaps.index(
                plain.stream()
                        .filter(entry -> entry.isOwnedBy(install.clusterId()))
                        .toList(),
                Entry::workload);
    }

    Desired resolveInCluster(WorkloadKey key, WorkloadSpec spec, Resolver resolver) {
        return kubernetes.resolve(key, spec, resolver);
    }

    /** Notes the differences, and adds the problems that only Consul shows. Changes of health are no differences. */
    Desired compare(WorkloadKey key, @Nullable WorkloadSpec spec, Desired desired) {
        Supplier<Desired> applied = Suppliers.memoize(() -> kubernetes.applied(key));
        OtherDrains drains = new OtherDrains(
                desired, owned.get(key), applied, install.policy().maintenance());
        List<Plan> plans = WorkloadPlanner.plan(
                desired,
                owned.get(key),
                byId,
                entries -> Observed.ofEntriesAlone(
                        install.clusterId(),
                        entries.stream().map(drains::leftOutOf).toList()));
        // Consul does not give a check's definition back.
        Supplier<Map<String, Check>> appliedChecks = Suppliers.memoize(() -> applied.get()
                .instances()
                .flatMap(instance -> instance.checks().stream())
                .collect(toMap(Check::id, check -> check)));
        TriedEdits tried = new TriedEdits(spec, desired, owned.get(key));
        for (Plan plan : plans) {
            plan.registrations().forEach(change -> differences.add(differenceOf(key, change, appliedChecks, tried)));
        }
        Desired judged = desired.withNotices(drains.notices());
        for (Plan plan : plans) {
            plan.removals()
                    .forEach(removal -> differences.add(new Report.Difference(
                            Report.Action.REMOVE,
                            key.toString(),
                            shown(removal.entry()),
                            tried.noteOn(removal.entry()))));
            for (Problem conflict : plan.problems()) {
                judged = judged.with(conflict);
            }
        }
        return judged;
    }

    private static Report.Difference differenceOf(
            WorkloadKey key, Change.Register change, Supplier<Map<String, Check>> appliedChecks, TriedEdits tried) {
        Entry entry = change.entry();
        Report.Shown after = Report.Shown.of(
                entry.id(),
                entry.allocation(),
                entry.definition(),
                change.instance().checks().stream().map(Report.ShownCheck::of).toList());
        Entry before = change.before();
        return before == null
                ? new Report.Difference(Report.Action.ADD, key.toString(), after, List.of())
                : new Report.Difference(
                        Report.Action.CHANGE,
                        key.toString(),
                        after,
                        ImmutableList.copyOf(Iterables.concat(
                                details(before, entry.definition(), after, appliedChecks), tried.noteOn(before))));
    }

    /** Deals with the workloads that Consul has in the files' namespaces and the files lack, and gives a warning if it cannot. */
    Optional<String> leftOut(Set<WorkloadKey> given, String defaultNamespace, boolean filesAreValid) {
        if (!prune) {
            return Optional.empty();
        }
        if (!filesAreValid) {
            return Optional.of("--prune is skipped, since a file with errors may hide a workload");
        }
        Set<String> namespaces = given.isEmpty()
                ? Set.of(defaultNamespace)
                : given.stream().map(WorkloadKey::namespace).collect(toSet());
        owned.keySet().stream()
                .filter(key -> namespaces.contains(key.namespace()) && !given.contains(key))
                .forEach(key -> compare(key, null, Desired.NOTHING));
        return Optional.empty();
    }

    /** Whether Consul showed nothing of the install. */
    public boolean isEmpty() {
        return owned.isEmpty();
    }

    /** The services to add of which Consul showed no instance, as it would to a token that may not read them. */
    public Set<String> unseenServices() {
        Set<String> seen =
                byId.values().stream().map(entry -> entry.definition().name()).collect(toSet());
        return differences.stream()
                .map(difference -> difference.instance().service())
                .filter(name -> !seen.contains(name))
                .collect(toCollection(TreeSet::new));
    }

    List<Report.Difference> differences() {
        return differences;
    }

    private static Report.Shown shown(Entry entry) {
        List<Report.ShownCheck> checks = entry.checks().stream()
                .map(check -> new Report.ShownCheck(check.id(), check.name(), "", "", "", "", ""))
                .toList();
        return Report.Shown.of(entry.id(), entry.allocation(), entry.definition(), checks);
    }

    private record Field(String name, Object value) {}

    /** What consumers see of it, by the names that the spec uses. */
    private static List<Field> fieldsOf(Definition definition) {
        return definition.open(
                (name, address, port, tags, meta, tagOverride, passingWeight, warningWeight, taggedAddresses) ->
                        List.of(
                                new Field("name", name),
                                new Field("address", HostAndPort.fromParts(address, port)),
                                new Field("tags", tags),
                                new Field("meta", Report.Shown.usersMeta(meta)),
                                new Field("enableTagOverride", tagOverride),
                                new Field("weights", passingWeight + "/" + warningWeight),
                                new Field("taggedAddresses", Report.Shown.asText(taggedAddresses))));
    }

    private static List<String> details(
            Entry stored, Definition asked, Report.Shown after, Supplier<Map<String, Check>> appliedChecks) {
        List<String> details = new ArrayList<>();
        Streams.forEachPair(
                fieldsOf(stored.definition().withoutAddressesAddedTo(asked)).stream(),
                fieldsOf(asked).stream(),
                (old, next) -> {
                    if (!old.equals(next)) {
                        details.add(old.name() + ": " + old.value() + " -> " + next.value());
                    }
                });
        Report.Shown before = shown(stored);
        Map<String, Report.ShownCheck> gone = missing(before, after);
        missing(after, before).forEach((name, check) -> {
            Report.ShownCheck old = gone.remove(name);
            details.add("check " + Text.quote(name) + ": "
                    + (old == null
                            ? "added, " + check.words()
                            : changeOf(appliedChecks.get().get(old.id()), check)));
        });
        gone.keySet().forEach(name -> details.add("check " + Text.quote(name) + ": removed"));
        return details.isEmpty() ? List.of("written again, with no change for consumers") : details;
    }

    /** @param old null if the cluster does not tell */
    private static String changeOf(@Nullable Check old, Report.ShownCheck next) {
        if (old == null) {
            return "changed to " + next.words();
        }
        String words = Report.ShownCheck.of(old).words();
        return words.equals(next.words())
                ? "changed in another field than its target and timing"
                : words + " -> " + next.words();
    }

    /** By their names. */
    private static Map<String, Report.ShownCheck> missing(Report.Shown of, Report.Shown in) {
        return of.checks().stream()
                .filter(check ->
                        in.checks().stream().noneMatch(other -> other.id().equals(check.id())))
                .collect(toMap(Report.ShownCheck::name, check -> check, (first, twin) -> first, LinkedHashMap::new));
    }
}
