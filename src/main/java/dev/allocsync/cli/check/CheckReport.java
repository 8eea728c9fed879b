package dev.allocsync.cli.check;

import dev.allocsync.model.Text;
import java.util.Map;

/** The findings, by item. Its JSON is a public format. */
record CheckReport(boolean ok, Map<String, Finding> findings) {
    private static final String LINE = "%-8s %-12s %s\n";

    static CheckReport of(Map<String, Finding> findings) {
        return new CheckReport(
                findings.values().stream().noneMatch(finding -> finding.result() == Finding.Result.FAILED), findings);
    }

    /** Cures stand on lines of their own, so that commands and rules can be copied. */
    String text() {
        StringBuilder text = new StringBuilder();
        findings.forEach((item, finding) -> {
            text.append(LINE.formatted(finding.result().word(), item, Text.oneLine(finding.message())));
            finding.cures().forEach(cure -> text.append(LINE.formatted("", "", "  " + Text.oneLine(cure))));
        });
        return text.toString();
    }
}
