package dev.allocsync.cli.status;

import static java.util.Comparator.comparing;

import dev.allocsync.model.Text;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A report for people: aligned tables, with what fails first. */
final class StatusTable {
    /** The order of the rows, with the colour of each. */
    private enum Urgency {
        CRITICAL("31"),
        WARNING("33"),
        UNREGISTERED("33"),
        MAINTENANCE("36"),
        PASSING("");

        private final String colour;

        Urgency(String colour) {
            this.colour = colour;
        }
    }

    private record Row(Urgency urgency, List<String> cells) {
        Row(Urgency urgency, String... cells) {
            this(
                    urgency,
                    Stream.of(cells)
                            .map(cell -> cell.isEmpty() ? "-" : Text.oneLine(cell))
                            .toList());
        }
    }

    private final boolean withNamespaces;
    private final boolean withColour;
    private final Instant now;

    StatusTable(boolean withNamespaces, boolean withColour, Instant now) {
        this.withNamespaces = withNamespaces;
        this.withColour = withColour;
        this.now = now;
    }

    String of(StatusReport report) {
        List<String> tables = List.of(
                table(report.workloads().stream().map(this::row), "WORKLOAD", "READY", "HEALTHY", "PASSING", "MESSAGE"),
                table(
                        report.refusedServices().stream()
                                .map(service -> new Row(
                                        Urgency.CRITICAL,
                                        nameOf(service.namespace(), service.name()),
                                        service.reason(),
                                        service.message())),
                        "REFUSED SERVICE",
                        "REASON",
                        "MESSAGE"),
                table(
                        report.workloads().stream().flatMap(this::instanceRows),
                        "WORKLOAD",
                        "SERVICE",
                        "ALLOCATION",
                        "ADDRESS",
                        "NODE",
                        "HEALTH",
                        "SINCE",
                        "CAUSE"),
                table(
                        report.workloads().stream().flatMap(this::upstreamRows),
                        "WORKLOAD",
                        "UPSTREAM",
                        "STATE",
                        "ENDPOINTS",
                        "CAUSE"),
                table(
                        report.leaderless().stream()
                                .map(one -> new Row(Urgency.CRITICAL, one.clusterId(), one.message())),
                        "INSTALL",
                        "MESSAGE"));
        return String.join(
                "\n", tables.stream().filter(table -> !table.isEmpty()).toList());
    }

    String of(ServiceReport report) {
        return table(
                report.instances().stream()
                        .map(one -> new Row(
                                one.isDead()
                                        ? Urgency.CRITICAL
                                        : Urgency.valueOf(one.health().name()),
                                one.cluster().isEmpty() ? one.owner() : one.cluster() + ":" + one.workload(),
                                addressOf(one.address(), one.port()),
                                one.node(),
                                one.health().word(),
                                Integer.toString(one.weight()),
                                one.probe() == TcpTrial.Outcome.UNTRIED
                                        ? ""
                                        : one.probe().word(),
                                one.cluster().isEmpty() ? one.id() : "",
                                one.cause())),
                "OWNER",
                "ADDRESS",
                "NODE",
                "HEALTH",
                "WEIGHT",
                "PROBE",
                "ID",
                "CAUSE");
    }

    private Row row(StatusReport.Workload workload) {
        StatusReport.Summary summary = workload.summary();
        return new Row(
                workload.isFine() ? Urgency.PASSING : Urgency.CRITICAL,
                nameOf(workload.namespace(), workload.name()),
                workload.ready() ? "True" : "False",
                summary.healthy(),
                summary.passing() + "/" + summary.instances(),
                summary.message());
    }

    private Stream<Row> instanceRows(StatusReport.Workload workload) {
        String name = nameOf(workload.namespace(), workload.name());
        return Stream.concat(
                workload.instances().stream()
                        .map(one -> new Row(
                                one.isStale()
                                        ? Urgency.CRITICAL
                                        : Urgency.valueOf(one.health().name()),
                                name,
                                one.service(),
                                one.allocation(),
                                addressOf(one.address(), one.port()),
                                one.node(),
                                one.health().word(),
                                age(one.since()),
                                one.cause())),
                workload.unregistered().stream()
                        .map(one -> new Row(
                                Urgency.UNREGISTERED,
                                name,
                                "",
                                one.allocation(),
                                "",
                                "",
                                "unregistered",
                                "",
                                one.reason())));
    }

    private Stream<Row> upstreamRows(StatusReport.Workload workload) {
        return workload.upstreams().stream()
                .map(one -> new Row(
                        one.isInTrouble() ? Urgency.WARNING : Urgency.PASSING,
                        nameOf(workload.namespace(), workload.name()),
                        one.name(),
                        one.state(),
                        Integer.toString(one.endpoints()),
                        one.cause()));
    }

    private String table(Stream<Row> unsorted, String... headings) {
        List<Row> rows =
                new ArrayList<>(unsorted.sorted(comparing(Row::urgency)).toList());
        if (rows.isEmpty()) {
            return "";
        }
        rows.add(0, new Row(Urgency.PASSING, headings));
        int[] widths = IntStream.range(0, headings.length - 1)
                .map(column -> rows.stream()
                        .mapToInt(row -> widthOf(row.cells().get(column)))
                        .max()
                        .orElseThrow())
                .toArray();
        StringBuilder text = new StringBuilder();
        for (Row row : rows) {
            boolean coloured = withColour && !row.urgency().colour.isEmpty();
            text.append(coloured ? "\033[" + row.urgency().colour + "m" : "");
            for (int column = 0; column < widths.length; column++) {
                String cell = row.cells().get(column);
                text.append(cell).append(" ".repeat(widths[column] - widthOf(cell) + 2));
            }
            text.append(row.cells().get(widths.length)).append(coloured ? "\033[0m\n" : "\n");
        }
        return text.toString();
    }

    private String nameOf(String namespace, String name) {
        return withNamespaces ? namespace + "/" + name : name;
    }

    private static String addressOf(String host, int port) {
        return host.isEmpty() ? "" : (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }

    /** In the largest unit of which there are at least two, much as kubectl does. */
    private String age(String since) {
        try {
            Duration age = Duration.between(Instant.parse(since), now);
            if (age.toHours() >= 2) {
                return age.toDays() >= 2 ? age.toDays() + "d" : age.toHours() + "h";
            }
            return age.toMinutes() >= 2 ? age.toMinutes() + "m" : Math.max(0, age.toSeconds()) + "s";
        } catch (DateTimeParseException unknown) {
            return "";
        }
    }

    private static int widthOf(String cell) {
        return cell.codePointCount(0, cell.length());
    }
}
