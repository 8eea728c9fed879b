package dev.allocsync.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The commands read a manifest, a register call and a job however an editor or another program saved them. */
class SavedFilesTest {
    private static final String FOLDER = "src/test/resources/saved/";

    private record Result(int code, String out, String err) {}

    @ParameterizedTest
    @ValueSource(strings = {"cr", "mixed-line-ends", "inline-comment", "spaces-only-line", "trailing-tabs", "utf-16"})
    void aManifestGivesItsInstance(String variant) {
        assertThat(plan("web/" + variant + ".yaml")).isEqualTo(new Result(0, """
                default/web
                  web at 127.0.0.10:8080 (web-0)
                    tags: public
                    check "alive": http GET http://127.0.0.10:8080/health every 10s, timeout 2s
                1 workload, 1 instance, 1 check: valid
                """, ""));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"minified", "trailing-comma", "whole-numbers-with-point", "byte-order-mark", "escaped-slashes"})
    void aRegisterCallGivesItsWorkload(String variant) {
        assertThat(run("import", FOLDER + "register/" + variant + ".json").out())
                .endsWith("""
                spec:
                  allocations:
                    - name: web-2
                      address: 127.0.0.3
                  services:
                    - name: web
                      port: 7002
                      tags:
                        - canary
                        - http
                      meta:
                        empty: ""
                        team: shop
                        version: "2"
                      checks:
                        - name: alive
                          type: http
                          interval: 1s
                          timeout: 10s
                          path: /health?of=2
                          method: POST
                          header:
                            Host:
                              - web.test
                          notes: Asks the app
                """);
    }

    @ParameterizedTest
    @ValueSource(strings = {"crlf", "minified", "unicode-escapes"})
    void aJobGivesItsWorkload(String variant) {
        assertThat(run("import", FOLDER + "job/" + variant + ".json").out()).endsWith("""
                spec:
                  podSelector:
                    matchLabels:
                      app.kubernetes.io/name: shop-web
                  services:
                    - name: Shop-web
                      port: http-main
                      tags:
                        - "no"
                        - "1.10"
                        - 'zürich: #1'
                      checks:
                        - name: admin of Shop
                          type: tcp
                          interval: 1s
                          timeout: 30s
                          port: admin-ui
                """);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            no-break-space.yaml   | 4 | line 3 has a no-break space
            tab-indent.yaml       | 6 | Do not use \\t(TAB) for indentation
            comment.json          | 3 | line 1 has what looks like a comment
            nameless-service.yaml | 5 | is not a Service that Kubernetes would take
            """)
    void aRefusalNamesTheLineAndTheCause(String file, int line, String cause) {
        Result result = plan("refused/" + file);
        assertThat(result.code()).isEqualTo(1);
        assertThat(result.err())
                .startsWith("error: " + FOLDER + "refused/" + file + ":" + line + ": ")
                .contains(cause);
    }

    private static Result plan(String file) {
        return run("plan", "--features", "annotations", "--check-targets", "127.0.0.0/8", "-f", FOLDER + file);
    }

    private static Result run(String... args) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int code = Main.execute(args, new PrintWriter(out, true), new PrintWriter(err, true));
        return new Result(code, out.toString(), err.toString());
    }
}
