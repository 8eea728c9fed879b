package dev.allocsync.e2e.bench;

import dev.allocsync.e2e.Nomad;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Stage;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;

/** How long many new instances take, from the request until the catalog lists them all as passing. */
final class BulkJobs {
    static final String THOUSAND = "1,000 instances";
    static final String TEN_THOUSAND = "10,000 instances";

    /** For contenders that take seconds, and vary little. */
    private static final int FEW = 3;

    private BulkJobs() {}

    static void thousand(Lab lab, Results results) throws Exception {
        int count = Lab.size(1000);
        Stage stage = lab.operator(Mode.CATALOG);
        results.time(THOUSAND, "allocsync", registrations(lab, stage, count, 10, 5));
        stage.operator().kill();
        results.time(THOUSAND, "floor", bareTransactions(lab, count, 1));
    }

    static void throughNomad(Lab lab, Results results) throws Exception {
        int count = Lab.size(1000);
        Nomad nomad = lab.nomad();
        String services = Loads.list(count, i -> Loads.nomadService("bulk", i + 1, "bench", lab.port, 10, "passing"));
        results.time(THOUSAND, "Nomad", Samples.of(0, FEW, round -> {
            Duration took = lab.timeToRegister(count, () -> Loads.runOnNomad(nomad, "bulk" + round, services));
            Loads.stopOnNomad(nomad, "bulk" + round);
            lab.awaitEmpty();
            return took;
        }));
    }

    static void tenThousand(Lab lab, Results results) throws Exception {
        int count = Lab.size(10_000);
        Stage stage = lab.operator(Mode.CATALOG);
        results.time(TEN_THOUSAND, "allocsync", registrations(lab, stage, count, 1, 5));
        stage.operator().kill();
        results.time(TEN_THOUSAND, "floor", bareTransactions(lab, count, 1));
        results.ratio(TEN_THOUSAND, "floor", 1.6);
        results.note(
                TEN_THOUSAND,
                "floor, four transactions at once",
                bareTransactions(lab, count, 4).toString());
    }

    static void throughAgent(Lab lab, Results results) throws Exception {
        String job = "1,000 instances in agent mode";
        int count = Lab.size(1000);
        Stage stage = lab.operator(Mode.AGENT);
        results.time(job, "allocsync", registrations(lab, stage, count, 0, FEW));
        stage.operator().kill();
        List<String> bodies = IntStream.range(0, count)
                .mapToObj(i -> Loads.agentRegistration(i, "bulk", lab.port))
                .toList();
        results.time(job, "floor", Samples.of(0, FEW, round -> {
            if (round > 0) {
                IntStream.range(0, count)
                        .forEach(i -> lab.consul.put("/v1/agent/service/deregister/" + Loads.id(i), ""));
                lab.awaitEmpty();
            }
            return lab.timeToRegister(
                    count, () -> bodies.forEach(body -> lab.consul.put("/v1/agent/service/register", body)));
        }));
    }

    private static Samples registrations(Lab lab, Stage stage, int instances, int warmUps, int rounds)
            throws Exception {
        String spec = Loads.workload(instances, lab.port);
        return Samples.of(warmUps, rounds, round -> {
            Duration took = lab.timeToRegister(
                    stage, instances, instances, () -> lab.api.create(stage.namespace(), "bulk", spec));
            lab.clear(stage.namespace());
            Lab.awaitInstances(stage, 0);
            return took;
        });
    }

    private static Samples bareTransactions(Lab lab, int instances, int atOnce) throws Exception {
        List<String> transactions = Loads.transactions(instances);
        return Samples.of(0, 5, round -> {
            Duration took = lab.timeToRegister(instances, () -> {
                Loads.addFloorNodes(lab.consul, instances);
                Api.inParallel(
                        atOnce, transactions.size(), i -> Loads.transact(lab.consul, transactions.subList(i, i + 1)));
            });
            Loads.removeFloorNodes(lab.consul, instances);
            return took;
        });
    }
}
