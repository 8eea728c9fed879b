package dev.allocsync.e2e.rig;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Preconditions;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A page under docs/guides, followed as its reader would: save the manifests, type the commands, compare the output. */
public record Guide(Stage stage, Shell shell, String text) {
    private static final Pattern FILE = Pattern.compile("(?ms)^```yaml\n(# (\\S+)\n.*?)^```");
    private static final Pattern CONSOLE = Pattern.compile("(?ms)^```console\n(.*?)^```");
    /** A command, whose further lines are indented by four, and its output. */
    private static final Pattern STEP = Pattern.compile("(?m)^\\$ (.*\n(?: {4}.*\n)*)((?:(?!\\$ ).*\n)*)");

    /** These are repeated until their output is the page's, since a status follows a change by a moment. */
    private static final Pattern SHOWS_STATUS = Pattern.compile("kubectl (get cwl|allocsync status) [^|]*");

    private static final Pattern DIG = Pattern.compile("dig .*\\+short (\\S+)(?: (\\w+))?");

    /** The page's addresses in 10.0.0.0/8 move to loopback, also where an SRV record spells one in hex. */
    public static Guide open(Stage stage, String page) {
        String text = Examples.onLoopback(Manual.page("guides/" + page).text())
                .replaceAll("\\b0a(\\p{XDigit}{6}\\.addr)", "7f$1");
        Shell shell = new Shell(stage.cluster());
        shell.run("ln -s target/allocsync.jar .");
        return new Guide(stage, shell, text);
    }

    /** Fails if the page no longer has the text, so that nothing that had to be swapped is applied. */
    public Guide swap(String written, Object used) {
        Preconditions.checkState(text.contains(written), "The guide does not have %s", written);
        return new Guide(stage, shell, text.replace(written, used.toString()));
    }

    public void follow(String heading) {
        follow(heading, 0);
    }

    /** Saves each YAML block of the section that starts with a file's name, and runs its console blocks. */
    public void follow(String heading, int exit) {
        String section = section(heading);
        FILE.matcher(section).results().forEach(file -> shell.file(file.group(2), file.group(1)));
        List<MatchResult> steps = CONSOLE.matcher(section)
                .results()
                .flatMap(block -> STEP.matcher(block.group(1)).results())
                .toList();
        assertThat(steps).as("commands under %s", heading).isNotEmpty();
        steps.forEach(step -> check(step.group(1).strip(), step.group(2), exit));
    }

    private String section(String heading) {
        Matcher section = Pattern.compile("(?ms)^## " + Pattern.quote(heading) + "$(.*?)(?=^## |\\z)")
                .matcher(text);
        Preconditions.checkState(section.find(), "No heading %s", heading);
        return section.group(1);
    }

    private void check(String command, String shown, int exit) {
        Matcher dig = DIG.matcher(command);
        if (dig.matches()) {
            // The rig's own DNS client prints records as dig does, and needs nothing installed.
            String type = dig.group(2) == null ? "A" : dig.group(2);
            eventually(() -> assertThat(stage.consul().dns(dig.group(1), type))
                    .as(command)
                    .containsExactlyInAnyOrderElementsOf(shown.lines().toList()));
            return;
        }
        Runnable compare = () ->
                assertThat(comparable(run(command))).as(command).isEqualTo(comparable(shown + "exit " + exit + "\n"));
        if (SHOWS_STATUS.matcher(command).matches()) {
            eventually(compare::run);
        } else {
            compare.run();
        }
    }

    private String run(String command) {
        return shell.run("""
                export CONSUL_HTTP_ADDR='%s' PATH="$PATH:%s" ALLOCSYNC_JAR="$PWD/allocsync.jar" XDG_CACHE_HOME=/dev/null
                java() { command java %s "$@"; }
                set +e
                { %s
                } 2>&1
                echo "exit $?"
                """.formatted(
                        stage.consul().url(), Path.of("bin").toAbsolutePath(), String.join(" ", Jar.LEAN), command));
    }

    /** Ages differ from run to run, and the widths of columns with the addresses. */
    private static String comparable(String output) {
        return output.replaceAll("(?m)(?<=  )(\\d+[sm])+(?=  |$)", "AGE").replaceAll("(?<=\\S) +", " ");
    }
}
