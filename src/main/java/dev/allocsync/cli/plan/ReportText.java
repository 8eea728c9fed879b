package dev.allocsync.cli.plan;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.base.Joiner;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Multiset;
import dev.allocsync.api.CheckSpec;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.util.Collection;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A report for people. Its errors and warnings are printed apart from it. */
final class ReportText {
    private final StringBuilder text = new StringBuilder();

    private ReportText() {}

    static String of(Report report) {
        ReportText printed = new ReportText();
        List<Report.Difference> changes = report.changes();
        if (changes == null) {
            report.workloads().forEach(printed::workload);
            long instances = report.workloads().stream()
                    .mapToLong(workload -> workload.instances().size())
                    .sum();
            long checks = report.workloads().stream()
                    .flatMap(workload -> workload.instances().stream())
                    .mapToLong(instance -> instance.checks().size())
                    .sum();
            printed.line(
                    0,
                    count(report.workloads().size(), "workload") + ", " + count(instances, "instance") + ", "
                            + count(checks, "check") + ": " + verdict(report));
        } else {
            Multimaps.index(changes, Report.Difference::workload).asMap().forEach(printed::differences);
            Multiset<Report.Action> actions = HashMultiset.create(Lists.transform(changes, Report.Difference::action));
            printed.line(
                    0,
                    "%d to add, %d to change, %d to remove: %s"
                            .formatted(
                                    actions.count(Report.Action.ADD),
                                    actions.count(Report.Action.CHANGE),
                                    actions.count(Report.Action.REMOVE),
                                    verdict(report)));
        }
        return printed.text.toString();
    }

    private void workload(Report.Workload workload) {
        line(0, workload.namespace() + "/" + workload.name() + (workload.valid() ? "" : " (not valid)"));
        for (Report.Shown instance : workload.instances()) {
            line(2, heading(instance));
            body(instance);
        }
        Report.PerAllocation perAllocation = workload.perAllocation();
        if (perAllocation != null) {
            perAllocation.services().forEach(service -> service(service, perAllocation.of()));
        }
    }

    private void differences(String workload, Collection<Report.Difference> differences) {
        line(0, workload);
        for (Report.Difference difference : differences) {
            String sign = switch (difference.action()) {
                case ADD -> "+ ";
                case CHANGE -> "~ ";
                case REMOVE -> "- ";
            };
            line(0, sign + heading(difference.instance()));
            if (difference.action() == Report.Action.ADD) {
                body(difference.instance());
            }
            difference.details().forEach(detail -> line(4, detail));
        }
    }

    private static String heading(Report.Shown instance) {
        return instance.service() + " at " + instance.endpoint() + " (" + instance.allocation() + ")";
    }

    private void body(Report.Shown instance) {
        list("tags", instance.tags());
        list("meta", instance.meta().entrySet());
        list("taggedAddresses", instance.taggedAddresses().entrySet());
        if (!instance.weights().equals(new ServiceSpec.Weights(1, 1))) {
            line(
                    4,
                    "weights: " + instance.weights().passing() + "/"
                            + instance.weights().warning());
        }
        for (Report.ShownCheck check : instance.checks()) {
            line(4, "check " + Text.quote(check.name()) + ": " + check.words() + setsTag(check.setsTag()));
        }
    }

    private void service(ServiceSpec service, String allocations) {
        line(2, service.name() + port(service.port()) + ", for " + allocations);
        list("tags", service.tags());
        list("canaryTags", service.canaryTags());
        list("meta", new TreeMap<>(service.meta()).entrySet());
        list("canaryMeta", new TreeMap<>(service.canaryMeta()).entrySet());
        for (CheckSpec check : service.checks()) {
            String what = Stream.concat(
                            Stream.of(
                                    Ascii.toLowerCase(check.type().name()),
                                    check.method(),
                                    check.path(),
                                    check.grpcService(),
                                    check.command()),
                            check.args().stream())
                    .filter(part -> !part.isEmpty())
                    .collect(joining(" "));
            line(
                    4,
                    "check" + (check.name().isEmpty() ? "" : " " + Text.quote(check.name())) + ": " + what
                            + port(check.port()) + (check.interval().isEmpty() ? "" : " every " + check.interval())
                            + setsTag(check.setsTag()));
        }
        if (service.readiness() != ServiceSpec.Readiness.NONE) {
            line(4, "check: readiness");
        }
    }

    private static String setsTag(String tag) {
        return tag.isEmpty() ? "" : ", sets the tag " + Text.quote(tag);
    }

    private static String port(@Nullable IntOrString port) {
        return port == null ? "" : " on port " + port.getValue();
    }

    private void list(String name, Collection<?> items) {
        if (!items.isEmpty()) {
            line(4, name + ": " + Joiner.on(", ").join(items));
        }
    }

    private void line(int indent, String line) {
        text.append(" ".repeat(indent)).append(Text.oneLine(line)).append('\n');
    }

    private static String verdict(Report report) {
        return report.valid() ? "valid" : count(report.errors().size(), "error");
    }

    private static String count(long number, String noun) {
        return number + " " + noun + (number == 1 ? "" : "s");
    }
}
