package dev.allocsync.cli.purge;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.identity.Login;
import dev.allocsync.model.Entry;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.SelfService;
import java.util.List;
import java.util.Set;

/**
 * What a purge would take.
 *
 * @param finalized the workloads whose finalizer it would release
 */
public record Findings(List<Entry> entries, List<Login> logins, List<ConsulWorkload> finalized) {
    static Findings of(Selection selection, List<Entry> inConsul, List<Login> saved, List<ConsulWorkload> workloads) {
        boolean orphansOnly = selection.extent() == Selection.Extent.ORPHANS;
        Set<WorkloadKey> live = workloads.stream().map(WorkloadKey::of).collect(toSet());
        return new Findings(
                inConsul.stream()
                        .filter(entry -> entry.isOwnedBy(selection.clusterId()) && selection.covers(entry.workload()))
                        .filter(entry -> !orphansOnly
                                || !(live.contains(entry.workload())
                                        || entry.workload().equals(SelfService.KEY)))
                        .sorted(comparing((Entry entry) -> entry.workload().toString())
                                .thenComparing(Entry::id))
                        .toList(),
                saved.stream()
                        .filter(login ->
                                selection.covers(login.workload()) && !(orphansOnly && live.contains(login.workload())))
                        .toList(),
                workloads.stream()
                        .filter(workload -> !orphansOnly && workload.hasFinalizer(ConsulWorkload.FINALIZER))
                        .toList());
    }

    public boolean isEmpty() {
        return entries.isEmpty() && logins.isEmpty() && finalized.isEmpty();
    }

    /** Leaves out what the user was not shown. */
    Findings within(Findings approved) {
        Set<String> ids = approved.entries.stream().map(Entry::id).collect(toSet());
        Set<WorkloadKey> keys = approved.finalized.stream().map(WorkloadKey::of).collect(toSet());
        return new Findings(
                entries.stream().filter(entry -> ids.contains(entry.id())).toList(),
                logins.stream().filter(approved.logins::contains).toList(),
                finalized.stream()
                        .filter(workload -> keys.contains(WorkloadKey.of(workload)))
                        .toList());
    }
}
