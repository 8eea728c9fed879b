package dev.allocsync.cli.settings;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.util.ContextInitializer;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import org.junit.jupiter.api.Test;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;
import org.slf4j.event.Level;

class LogFormatTest {
    private static final String FORGERY = "a\n2030 ERROR forged\033[2J\u009b\u202e\u2028z";
    private static final String CLEAN = "a 2030 ERROR forged [2J z";

    @Test
    void noMessageOrExceptionForgesALineOfText() throws Exception {
        String log = logged(LogFormat.TEXT);

        assertThat(log.lines().filter(line -> line.contains("forged")).map(line -> line.replaceFirst("^\\d\\S+Z ", "")))
                .containsExactly(
                        "WARN  " + CLEAN + ": port " + CLEAN,
                        "java.lang.IllegalStateException: " + CLEAN,
                        "\tSuppressed: java.lang.ArithmeticException: " + CLEAN,
                        "Caused by: java.lang.IllegalArgumentException: " + CLEAN);
    }

    @Test
    void jsonHoldsTheSameCleanText() throws Exception {
        String log = logged(LogFormat.JSON);

        assertThat(log).hasLineCount(1);
        JsonNode line = new ObjectMapper().readTree(log);
        assertThat(line.get("formattedMessage").asText()).isEqualTo("port " + CLEAN);
        assertThat(line.get("level").asText()).isEqualTo("WARN");
        assertThat(line.get("timestamp").asLong()).isPositive();
        assertThat(line.at("/mdc/workload").asText()).isEqualTo(CLEAN);
        assertThat(line.get("throwable").findValuesAsText("message")).containsExactly(CLEAN, CLEAN, CLEAN);
    }

    private static String logged(LogFormat format) throws Exception {
        RuntimeException failure = new IllegalStateException(FORGERY, new IllegalArgumentException(FORGERY));
        failure.addSuppressed(new ArithmeticException(FORGERY));
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        PrintStream usual = System.err;
        System.setErr(new PrintStream(log, true, UTF_8));
        try (MDC.MDCCloseable unused = MDC.putCloseable("workload", FORGERY)) {
            format.install(Level.INFO);
            LoggerFactory.getLogger(LogFormatTest.class).warn("port {}", FORGERY, failure);
        } finally {
            System.setErr(usual);
            LoggerContext context = (LoggerContext) LoggerFactory.getILoggerFactory();
            context.reset();
            new ContextInitializer(context).autoConfig();
        }
        return log.toString(UTF_8);
    }
}
