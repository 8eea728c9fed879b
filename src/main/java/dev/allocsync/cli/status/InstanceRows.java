package dev.allocsync.cli.status;

import static java.util.Comparator.comparing;
import static java.util.Comparator.naturalOrder;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Multimaps;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.cli.status.StatusReport.State;
import dev.allocsync.consul.ListedInstance;
import dev.allocsync.model.Entry;
import dev.allocsync.model.FailingCheck;
import dev.allocsync.model.Health;
import dev.allocsync.model.MaintenanceCheck;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Text;
import java.util.List;
import java.util.stream.Stream;

/** Words an instance's health and its cause, from Consul's checks or else from the workload's status. */
final class InstanceRows {
    private static final int MOST_CAUSES = 3;
    private static final int CAUSE_BYTES = 200;

    private record Finding(State state, String cause) {}

    private InstanceRows() {}

    /**
     * An agent sends a check's output to the catalog with a change of status, or else minutes later. Until then the
     * resources tell.
     *
     * @param drainedFor the reason for maintenance that the workload or the allocation gives
     */
    static StatusReport.Instance of(ListedInstance listed, List<WorkloadStatus.Failing> reported, String drainedFor) {
        Entry entry = listed.entry();
        String service = entry.definition().name();
        List<WorkloadStatus.Failing> failing = reported.stream()
                .filter(one -> one.allocation().equals(entry.allocation())
                        && one.service().equals(service))
                .toList();
        List<Finding> findings = listed.checks().stream()
                .filter(check -> check.health() != Health.PASSING)
                .map(check -> findingOf(entry, check, failing, drainedFor))
                .sorted(comparing((Finding one) -> one.state() != State.MAINTENANCE)
                        .thenComparing(Finding::state))
                .toList();
        State state = findings.isEmpty() ? State.PASSING : findings.get(0).state();
        String since = state == State.PASSING ? "" : oldest(failing.stream());
        return new StatusReport.Instance(
                entry.id(),
                service,
                entry.allocation(),
                listed.address(),
                entry.definition().port(),
                entry.location(),
                state,
                since,
                causes(findings));
    }

    /** The instances that the status names as failing. It tells neither their address nor their node. */
    static List<StatusReport.Instance> in(WorkloadStatus status) {
        return Multimaps.index(status.failing(), one -> List.of(one.service(), one.allocation()))
                .asMap()
                .values()
                .stream()
                .map(checks -> {
                    WorkloadStatus.Failing any = checks.iterator().next();
                    List<Finding> findings = checks.stream()
                            .map(one -> new Finding(stateOf(Health.of(one.status())), words(one.check(), one.cause())))
                            .sorted(comparing(Finding::state))
                            .toList();
                    return new StatusReport.Instance(
                            "",
                            any.service(),
                            any.allocation(),
                            "",
                            0,
                            "",
                            findings.get(0).state(),
                            oldest(checks.stream()),
                            causes(findings));
                })
                .toList();
    }

    /** Whether it is a maintenance, ours or Consul's own. */
    static boolean isDrain(Entry entry, ListedInstance.Check check) {
        return Marks.isOurCheck(entry.id(), check.id())
                ? MaintenanceCheck.hasId(check.id())
                : check.id().equals("_node_maintenance") || check.id().startsWith("_service_maintenance:");
    }

    private static Finding findingOf(
            Entry entry, ListedInstance.Check check, List<WorkloadStatus.Failing> failing, String drainedFor) {
        boolean isOurs = Marks.isOurCheck(entry.id(), check.id());
        if (isOurs && MaintenanceCheck.hasId(check.id())) {
            return new Finding(State.MAINTENANCE, words("drained", drainedFor.isEmpty() ? check.output() : drainedFor));
        }
        if (isDrain(entry, check)) {
            String what = check.serviceId().isEmpty() ? "node maintenance" : "maintenance";
            return new Finding(State.MAINTENANCE, words(what + " set in Consul", check.notes()));
        }
        String output = FailingCheck.causeIn(check.output());
        if (isOurs) {
            String cause = Stream.concat(
                            Stream.of(output),
                            failing.stream()
                                    .filter(one -> one.check().equals(check.name()))
                                    .map(WorkloadStatus.Failing::cause))
                    .filter(one -> !one.isBlank())
                    .findFirst()
                    .orElse("the catalog has no output of it yet");
            return new Finding(stateOf(check.health()), words(check.name(), cause));
        }
        String whose = check.serviceId().isEmpty() ? "the node's check " : "someone else's check ";
        return new Finding(
                stateOf(check.health()),
                words(whose + Text.quote(check.name()), output.isBlank() ? check.notes() : output));
    }

    private static State stateOf(Health failing) {
        return failing == Health.WARNING ? State.WARNING : State.CRITICAL;
    }

    private static String words(String check, String cause) {
        String clean = Text.cut(Text.oneLine(cause).strip(), CAUSE_BYTES);
        return Text.oneLine(Text.cut(check, 150)) + (clean.isEmpty() ? "" : ": " + clean);
    }

    private static String causes(List<Finding> findings) {
        return findings.stream().limit(MOST_CAUSES).map(Finding::cause).collect(joining("; "))
                + (findings.size() > MOST_CAUSES ? "; and " + (findings.size() - MOST_CAUSES) + " more" : "");
    }

    private static String oldest(Stream<WorkloadStatus.Failing> checks) {
        return checks.map(WorkloadStatus.Failing::since).min(naturalOrder()).orElse("");
    }
}
