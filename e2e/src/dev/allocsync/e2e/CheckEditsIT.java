package dev.allocsync.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.google.common.net.InetAddresses;
import dev.allocsync.e2e.rig.Authority;
import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.RawTarget;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.io.IOException;
import java.net.ServerSocket;
import java.util.List;

class CheckEditsIT {
    private static String spec(HttpTarget app, String checks) {
        return """
                allocations: [{name: web-0, address: 127.0.0.1, ports: {http: %d}}]
                services: [{name: web, port: http, checks: [%s]}]
                """.formatted(app.port(), checks);
    }

    @InBothModes
    void editingAddingAndRemovingChecksKeepsTheIdAndTheHealth(Stage stage, Rig rig) {
        HttpTarget app = rig.http();
        Workload web =
                stage.apply("web", spec(app, "{name: alive, type: http, path: /old, interval: 1s, timeout: 30s}"));
        Instance first = stage.await("web", "passing");
        String edited = "{name: alive, type: http, path: /new, interval: 1h, timeout: 30s}";
        String added = "{name: open, type: tcp, interval: 1h, timeout: 30s}";

        Invariant.throughout(
                () -> assertThat(stage.passing("web")).extracting(Instance::id).containsExactly(first.id()), () -> {
                    web.apply(spec(app, edited)).awaitReady();
                    List<String> editedIds = stage.instance("web").checkIds();
                    assertThat(editedIds).hasSize(1).doesNotContainAnyElementsOf(first.checkIds());

                    web.apply(spec(app, edited + ", " + added)).awaitReady();
                    assertThat(stage.instance("web").checkIds()).hasSize(2).containsAll(editedIds);

                    web.apply(spec(app, added)).awaitReady();
                    assertThat(stage.instance("web").checks())
                            .extracting(Instance.Check::name)
                            .containsExactly("open");
                });
    }

    @InBothModes
    void editingAFailingCheckDoesNotMakeItPass(Stage stage, Rig rig) {
        HttpTarget app = rig.http();
        app.answer(500);
        Workload web = stage.apply("web", spec(app, "{name: alive, type: http, interval: 1s}"))
                .awaitReady();

        Invariant.throughout(
                () -> assertThat(stage.passing("web")).isEmpty(),
                () -> web.apply(spec(app, "{name: alive, type: http, interval: 1h}"))
                        .awaitReady());

        assertThat(stage.instance("web").checks())
                .extracting(Instance.Check::status)
                .containsExactly("critical");
    }

    @InBothModes
    void initialStatusAndCheckRestartAreNoPartOfAChecksId(Stage stage, Rig rig) {
        HttpTarget app = rig.http();
        Workload web = stage.apply("web", spec(app, "{name: alive, type: http, interval: 1s, timeout: 30s}"));
        Instance before = stage.await("web", "passing");

        web.apply(
                        spec(
                                app,
                                "{name: alive, type: http, interval: 1s, timeout: 30s, initialStatus: critical, checkRestart: {limit: 3}}"))
                .awaitReady();

        assertThat(stage.instance("web"))
                .extracting(Instance::checkIds, Instance::health)
                .containsExactly(before.checkIds(), "passing");
    }

    @InBothModes
    void aCheckHasItsInitialStatusUntilItsFirstResult(Stage stage, Rig rig) throws IOException {
        // It accepts no connection, so a request neither fails nor gets an answer.
        ServerSocket mute = rig.own(new ServerSocket(0, 50, InetAddresses.forString("127.0.0.1")));
        stage.apply("web", """
                allocations: [{name: web-0, address: 127.0.0.1}]
                services:
                  - name: web
                    port: %d
                    checks:
                      - {name: hopeful, type: http, interval: 1h, timeout: 1h, initialStatus: passing}
                      - {name: wary, type: http, interval: 1h, timeout: 1h, initialStatus: warning}
                      - {name: unset, type: http, interval: 1h, timeout: 1h}
                """.formatted(mute.getLocalPort())).awaitReady();

        assertThat(stage.instance("web").checks())
                .extracting(Instance.Check::name, Instance.Check::status)
                .containsExactlyInAnyOrder(
                        tuple("hopeful", "passing"), tuple("wary", "warning"), tuple("unset", "critical"));
    }

    @InBothModes
    void anEditOfTlsSkipVerifyAloneTakesEffectOnARedirect(Stage stage, Rig rig) {
        HttpTarget untrusted = rig.https(new Authority().issue("127.0.0.1"));
        RawTarget app = rig.own(new RawTarget(
                "127.0.0.1",
                request -> "HTTP/1.1 302 Found\r\nLocation: https://127.0.0.1:%d/\r\nContent-Length: 0\r\n\r\n"
                        .formatted(untrusted.port())));
        String spec = """
                allocations: [{name: web-0, address: 127.0.0.1}]
                services: [{name: moved, port: %d, checks: [{type: http, interval: 1s, timeout: 30s, tlsSkipVerify: %b}]}]
                """;

        stage.apply("moved", spec.formatted(app.port(), true));
        stage.await("moved", "passing");

        stage.apply("moved", spec.formatted(app.port(), false)).awaitNotReady("Held");

        for (boolean skips : List.of(false, true)) {
            stage.apply("moved", spec.formatted(app.port(), skips) + "updateStrategy: immediate");
            stage.await("moved", skips ? "passing" : "critical");
        }
    }
}
