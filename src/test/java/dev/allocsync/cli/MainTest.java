package dev.allocsync.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MainTest {
    private final StringWriter printed = new StringWriter();

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            plan -f examples/web.yaml --token=s3cret   | Unknown option: '--token'
            plan -f --token s3cret                     | Unknown option: '--token'
            plan -f examples/web.yaml -token=s3cret    | Unknown option: '-token'
            plan -f examples/web.yaml -name=s3cret     | Unknown option: '-name'
            plan -f examples/web.yaml -ps3cret         | Unknown option: '-p'
            plan -f examples/web.yaml -o --token=s3cret | Unknown option: '--token'
            plan -f examples/web.yaml -- --token=s3cret | Unexpected argument
            run --mode --token=s3cret                  | Unknown option: '--token'
            run s3cret                                 | Unexpected argument
            purge --token s3cret                       | Unknown option: '--token'
            import --token s3cret                      | Unknown option: '--token'
            status --token:s3cret                      | Unknown option: '--token'
            --token s3cret status                      | Unknown option: '--token'
            s3cret                                     | Unknown command
            """)
    void anUnknownFlagIsNamedWithoutItsValue(String line, String message) {
        assertThat(run(line)).isEqualTo(2);
        assertThat(printed.toString()).startsWith(message).contains("Usage:").doesNotContain("s3cret");
    }

    @Test
    void flagsTakeTheirValuesInEveryUsualWay() {
        assertThat(run("plan -fexamples/web.yaml -n=shop -ojson --cluster-id=c1 --check-targets 10.0.0.0/8"))
                .as("%s", printed)
                .isZero();
        assertThat(printed.toString()).contains("\"namespace\" : \"shop\"");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            stauts                              | Unknown command; did you mean status?
            help chek                           | Unknown command; did you mean check?
            status --failling                   | Unknown option: '--failling'; did you mean --failing?
            check --clusterid=c1                | Unknown option: '--clusterid'; did you mean --cluster-id?
            status -watch=true                  | Unknown option: '-watch'; did you mean --watch?
            status --probe                      | --probe: works only with --service
            status --service web -A             | --service: shows a name in all of Consul
            status --service ..                 | --service: ".." is not the name of a service
            check --print-policy admin          | --print-policy: "admin" is not one of operator, consumer
            check --service-prefix a*b          | --service-prefix: "a*b" is not the start of a service name
            check --consumer-token-file s3cret  | --consumer-token-file: names no file that holds a token
            plan -f examples --default-identity A | ALLOCSYNC_DEFAULT_IDENTITY (--default-identity): "A" is not
            completion tcsh                     | SHELL: must be bash or zsh
            """)
    void aMistakeIsNamedWithWhatWasMeant(String line, String message) {
        assertThat(run(line)).isEqualTo(2);
        assertThat(printed.toString()).startsWith(message).doesNotContain("s3cret");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            help                       | (?s)Usage: allocsync .*  check .*  completion .*  version .*
            help status                | (?s)Usage: allocsync status .*--cluster-id.*--watch.*
            status --help              | (?s)Usage: allocsync status .*--cluster-id.*--watch.*
            version                    | allocsync \\S+\\s
            __complete -- sta          | status\\s
            __complete -- status --wat | --watch\\s
            __complete -- check -o j   | json\\s
            """)
    void itDescribesItself(String line, String output) {
        assertThat(run(line)).isZero();
        assertThat(printed.toString()).matches(output);
    }

    @Test
    void bashCompletesAFlagWithTheScript() throws Exception {
        assertThat(run("completion bash")).isZero();
        Process bash = new ProcessBuilder("bash").redirectErrorStream(true).start();
        try (Writer input = bash.outputWriter(UTF_8)) {
            input.write(printed + """
                    COMP_LINE='allocsync check --print' COMP_WORDS=(allocsync check --print) COMP_CWORD=2
                    _complete_allocsync 2>/dev/null
                    echo "${COMPREPLY[@]}"
                    """);
        }
        assertThat(bash.getInputStream()).hasContent("--print-policy");
    }

    /** Each such block of the manual starts with a comment that gives the command. */
    @Test
    void theManualsPoliciesAreThoseThatCheckPrints() throws IOException {
        List<MatchResult> blocks = Pattern.compile("(?s)```hcl\n(.*?)\n(.*?)```")
                .matcher(Files.readString(Path.of("docs", "acls.md")))
                .results()
                .toList();
        assertThat(blocks).hasSizeGreaterThan(4).allSatisfy(block -> {
            printed.getBuffer().setLength(0);
            assertThat(run(block.group(1).replace("# allocsync ", "")))
                    .as(block.group(1))
                    .isZero();
            assertThat(printed).hasToString(block.group(2));
        });
    }

    private int run(String line) {
        PrintWriter both = new PrintWriter(printed, true);
        return Main.execute(line.split(" ", -1), both, both);
    }
}
