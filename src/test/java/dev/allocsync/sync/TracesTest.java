package dev.allocsync.sync;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Health;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Plays each file of {@code src/test/resources/traces}. A line that starts with {@code $} is a command, and the indented
 * lines under it are exactly what then goes into the machine and comes out. {@code -Dtraces.rewrite} writes those anew.
 */
class TracesTest {
    private final Script script = Script.setup().start();
    private final Reconciler reconciler = new Reconciler(script);
    private String service = "";

    static List<Path> traces() throws IOException {
        try (Stream<Path> files = Files.list(Path.of("src/test/resources/traces"))) {
            return files.sorted().toList();
        }
    }

    @ParameterizedTest
    @MethodSource("traces")
    void theMachineDoesWhatTheTraceShows(Path trace) throws IOException {
        StringBuilder played = new StringBuilder();
        for (String line : Files.readAllLines(trace)) {
            if (!line.startsWith("    ")) {
                played.append(line).append('\n');
            }
            if (line.startsWith("$ ")) {
                script.transcript.clear();
                run(Splitter.on(' ').splitToList(line.substring(2)));
                script.transcript.forEach(
                        words -> played.append("    ").append(words).append('\n'));
            }
        }
        if (System.getProperty("traces.rewrite") != null) {
            Files.writeString(trace, played);
        }
        assertThat(played.toString()).isEqualTo(Files.readString(trace));
    }

    private void run(List<String> command) {
        List<String> words = command.subList(1, command.size());
        switch (command.get(0)) {
            case "service" -> service = String.join(" ", words);
            case "edit" -> script.edit("web", service, Lists.transform(words, TracesTest::allocation));
            case "apply" -> reconciler.apply(String.join(" ", words));
            case "reconcile" -> reconciler.reconcile();
            case "pod" -> script.podChanges("web", service, allocation(words.get(0)));
            case "pod-goes" -> script.podGoes("web", words.get(0));
            case "delete" -> script.delete("web");
            case "probe" -> script.probe(words.get(0), Health.valueOf(words.get(1)));
            case "answer" -> List.copyOf(script.requests).forEach(script::answer);
            case "answer-all" -> script.answerAll();
            case "fail" -> script.fail(0, ConsulFailure.Kind.valueOf(words.get(0)));
            case "wait" -> script.pass(Duration.ofSeconds(Long.parseLong(words.get(0))));
            case "consul-loses-all" -> script.consul.entries().forEach(script.consul::remove);
            default -> throw new IllegalArgumentException("no such command: " + command);
        }
    }

    /** {@code p0} is a ready Pod, and {@code p0:unready} one that is not. */
    private static Allocation allocation(String word) {
        List<String> parts = Splitter.on(':').splitToList(word);
        return Script.pod(parts.get(0), parts.size() == 1);
    }
}
