package dev.allocsync;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.cli.settings.Setting;
import dev.allocsync.model.Reason;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ManualTest {
    private static final Path DOCS = Path.of("docs");

    @Test
    void everyLinkLeadsToAFileAndAHeading() throws IOException {
        List<String> broken = new ArrayList<>();
        for (Path page : pages()) {
            for (String link : all("]\\((?!https?:)([^)]+)\\)", proseOf(page))) {
                if (!leadsSomewhere(page, link)) {
                    broken.add(page + ": " + link);
                }
            }
        }
        assertThat(broken).isEmpty();
    }

    @Test
    void theIndexListsEveryPage() throws IOException {
        Path index = DOCS.resolve("README.md");
        List<String> pages = pages().stream()
                .filter(page -> page.startsWith(DOCS) && !page.equals(index))
                .map(page -> "(" + DOCS.relativize(page) + ")")
                .toList();

        assertThat(proseOf(index)).contains(pages);
    }

    @Test
    void everySettingIsDescribed() throws IOException {
        assertThat(proseOf(DOCS.resolve("settings.md")))
                .contains(Stream.of(Setting.values())
                        .map(setting -> "`" + setting.name() + "`")
                        .toList());
    }

    @Test
    void everyReasonIsDescribed() throws IOException {
        assertThat(proseOf(DOCS.resolve("resource.md")))
                .contains(Stream.of(Reason.values())
                        .map(reason -> "`" + reason.word() + "`")
                        .toList());
    }

    @Test
    void eachAlertsRunbookIsTheSectionOfItsName() throws IOException {
        String rules = Files.readString(Path.of("helm", "allocsync", "files", "alerts.yaml"));
        List<String> runbooks = all("runbook_url: (\\S+)", rules);

        assertThat(runbooks)
                .isNotEmpty()
                .containsExactlyElementsOf(all("- alert: (\\w+)", rules).stream()
                        .map(alert -> "docs/monitoring.md#" + alert.toLowerCase(Locale.ROOT))
                        .toList());
        for (String runbook : runbooks) {
            assertThat(leadsSomewhere(Path.of("README.md"), runbook))
                    .as(runbook)
                    .isTrue();
        }
    }

    private static boolean leadsSomewhere(Path page, String link) throws IOException {
        String[] parts = link.split("#", 2);
        Path target = parts[0].isEmpty() ? page : page.resolveSibling(parts[0]);
        return Files.exists(target) && (parts.length == 1 || anchorsOf(target).contains(parts[1]));
    }

    /** As GitHub makes them of the headings. */
    private static List<String> anchorsOf(Path page) throws IOException {
        return all("(?m)^#+ (.*)$", proseOf(page)).stream()
                .map(heading -> heading.toLowerCase(Locale.ROOT)
                        .replaceAll("[^\\w -]", "")
                        .replace(' ', '-'))
                .toList();
    }

    private static String proseOf(Path page) throws IOException {
        return Files.readString(page).replaceAll("(?s)```.*?```", "");
    }

    private static List<String> all(String regex, String text) {
        return Pattern.compile(regex)
                .matcher(text)
                .results()
                .map(match -> match.group(1))
                .toList();
    }

    private static List<Path> pages() throws IOException {
        try (Stream<Path> top = Files.list(Path.of(""));
                Stream<Path> docs = Files.walk(DOCS)) {
            return Stream.concat(top, docs)
                    .filter(file -> file.toString().endsWith(".md"))
                    .toList();
        }
    }
}
