package dev.allocsync.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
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
        assertThat(run("plan -fexamples/web.yaml -n=shop -ojson --cluster-id=c1 --check-targets 127.0.0.0/8"))
                .as("%s", printed)
                .isZero();
        assertThat(printed.toString()).contains("\"namespace\" : \"shop\"");
    }

    private int run(String line) {
        PrintWriter both = new PrintWriter(printed, true);
        return Main.execute(line.split(" ", -1), both, both);
    }
}
