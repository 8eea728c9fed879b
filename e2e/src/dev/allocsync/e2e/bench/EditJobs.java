package dev.allocsync.e2e.bench;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Preconditions;
import com.google.common.base.Stopwatch;
import dev.allocsync.e2e.Nomad;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Stage;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;

/** How soon an edit shows, and whether it takes the service away for a while. */
final class EditJobs {
    static final String EDIT = "edit until a blocked consumer sees it";

    private EditJobs() {}

    static void latency(Lab lab, Results results) throws Exception {
        Stage stage = lab.operator(Mode.CATALOG);
        lab.api.create(stage.namespace(), "web", spec("web", "first", lab.port, 10, false));
        results.time(EDIT, "allocsync", edits(lab, stage, Lab.size(300)));

        Nomad nomad = lab.nomad();
        Lab.Consumer ofNomad = lab.consumer("rival");
        results.time(
                EDIT,
                "Nomad",
                Samples.of(
                        20,
                        51,
                        round -> ofNomad.time(
                                "\"v" + round + "\"",
                                () -> Loads.runOnNomad(
                                        nomad,
                                        "edit",
                                        "[" + Loads.nomadService("rival", 1, "v" + round, lab.port, 10, "passing")
                                                + "]"))));
        Loads.stopOnNomad(nomad, "edit");

        Namespace unwatched = stage.cluster().newNamespace();
        lab.api.create(unwatched, "web", spec("web", "first", lab.port, 10, false));
        Loads.addFloorNodes(lab.consul, 1);
        Lab.Consumer ofFloor = lab.consumer("floor");
        results.time(
                EDIT,
                "floor",
                Samples.of(
                        20,
                        101,
                        round -> ofFloor.time("\"v" + round + "\"", () -> {
                            lab.api.edit(unwatched, "web", spec("web", "v" + round, lab.port, 10, false));
                            Loads.transact(lab.consul, List.of("[" + Loads.operations(0, "floor", "v" + round) + "]"));
                        })));
        Loads.removeFloorNodes(lab.consul, 1);
        results.ratio(EDIT, "Nomad", 1.25);

        lab.register(stage, Loads.workload(Lab.size(10_000), lab.port));
        results.time(EDIT + ", beside 10,000 instances", "allocsync", edits(lab, stage, 30));
    }

    static void gaps(Lab lab, Results results) throws Exception {
        Stage stage = lab.operator(Mode.CATALOG);
        Nomad nomad = lab.nomad();
        lab.api.create(stage.namespace(), "web", spec("ours-0", "a", lab.port, 10, true));
        Consumer<String> edit = spec -> lab.api.edit(stage.namespace(), "web", spec);
        BiConsumer<String, Integer> run = (name, interval) ->
                Loads.runOnNomad(nomad, "gaps", "[" + Loads.nomadService(name, 1, "a", lab.port, interval, "") + "]");
        run.accept("theirs-0", 10);

        String job = "time with no passing instance in a ";
        results.note(
                job + "rename",
                "allocsync",
                Samples.of(
                                0,
                                5,
                                round -> gap(
                                        lab,
                                        "ours-" + round,
                                        "ours-" + (round + 1),
                                        () -> edit.accept(spec("ours-" + (round + 1), "a", lab.port, 10, true))))
                        .toString());
        results.note(
                job + "check edit",
                "allocsync",
                Samples.of(
                                0,
                                5,
                                round -> gap(
                                        lab,
                                        "ours-5",
                                        "ours-5",
                                        () -> edit.accept(spec("ours-5", "a", lab.port, 9 + round % 2, true))))
                        .toString());
        results.note(
                job + "promotion",
                "allocsync",
                Samples.of(
                                0,
                                5,
                                round -> gap(
                                        lab,
                                        "ours-5",
                                        "ours-5",
                                        () -> edit.accept(spec("ours-5", "a", lab.port, 9, round % 2 == 1))))
                        .toString());
        results.note(
                job + "rename",
                "Nomad",
                Samples.of(
                                0,
                                3,
                                round -> gap(
                                        lab,
                                        "theirs-" + round,
                                        "theirs-" + (round + 1),
                                        () -> run.accept("theirs-" + (round + 1), 10)))
                        .toString());
        results.note(
                job + "check edit",
                "Nomad",
                Samples.of(0, 3, round -> gap(lab, "theirs-3", "theirs-3", () -> run.accept("theirs-3", 9 + round % 2)))
                        .toString());
        Loads.stopOnNomad(nomad, "gaps");
    }

    private static Samples edits(Lab lab, Stage stage, int warmUps) throws Exception {
        Lab.Consumer consumer = lab.consumer("web");
        return Samples.of(
                warmUps,
                101,
                round -> consumer.time(
                        "\"v" + round + "\"",
                        () -> lab.api.edit(stage.namespace(), "web", spec("web", "v" + round, lab.port, 10, false))));
    }

    /** Polls without a pause, the old name first, until half a second after the edit has shown as passing. */
    private static Duration gap(Lab lab, String before, String after, Runnable edit) {
        eventually(() -> assertThat(lab.consul.passing(before)).hasSize(1));
        Function<Instance, List<?>> looks = instance -> List.of(instance.id(), instance.tags(), instance.checkIds());
        List<?> old = looks.apply(lab.consul.passing(before).get(0));
        CompletableFuture<Void> editing = CompletableFuture.runAsync(edit, Api.THREADS);
        Stopwatch total = Stopwatch.createStarted();
        Stopwatch settled = Stopwatch.createUnstarted();
        Duration gap = Duration.ZERO;
        while (settled.elapsed().toMillis() < 500) {
            Stopwatch poll = Stopwatch.createStarted();
            boolean hasOld = !lab.consul.passing(before).isEmpty();
            List<Instance> found = lab.consul.passing(after);
            if (!hasOld && found.isEmpty()) {
                gap = gap.plus(poll.elapsed());
                settled.reset();
            } else if (!settled.isRunning()
                    && found.stream()
                            .anyMatch(instance -> !looks.apply(instance).equals(old))) {
                settled.start();
            }
            Preconditions.checkState(total.elapsed().toSeconds() < 60, "the edit never showed");
        }
        editing.join();
        return gap;
    }

    static String spec(String name, String tag, int port, int intervalSeconds, boolean canary) {
        return """
                {"allocations": [{"name": "a", "address": "127.0.0.1", "canary": %s}], "services": [{"name": "%s", "port": %d,
                  "tags": ["%s"], "canaryTags": ["canary"], "checks": [{"name": "alive", "type": "tcp", "interval": "%ds"}]}]}""".formatted(canary, name, port, tag, intervalSeconds);
    }
}
