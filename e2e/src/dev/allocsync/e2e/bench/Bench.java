package dev.allocsync.e2e.bench;

import com.google.common.base.Stopwatch;
import com.google.common.base.Throwables;
import com.google.common.collect.ImmutableMap;
import dev.allocsync.e2e.rig.Rig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** The benchmark. Each job has a new Consul, to which its contenders write one at a time. docs/performance.md has the method. */
public final class Bench {
    private interface Job {
        void run(Lab lab, Results results) throws Exception;
    }

    private static final Map<String, Job> JOBS = ImmutableMap.<String, Job>builder()
            // The syncer holds all of the cluster's Services in memory, so these come before jobs that leave some.
            .put("rivalPods", RivalPodsJob::run)
            .put("rivalRest", RivalBulkJobs::thousandEndpoints)
            .put("rivalServices", RivalBulkJobs::tenThousandEndpoints)
            .put("rivalChecks", RivalBulkJobs::checks)
            .put("edit", EditJobs::latency)
            .put("gaps", EditJobs::gaps)
            .put("thousand", BulkJobs::thousand)
            .put("nomad", BulkJobs::throughNomad)
            .put("agent", BulkJobs::throughAgent)
            .put("nodes", NodesJob::run)
            .put("tenThousand", BulkJobs::tenThousand)
            .put("workloads", WorkloadsJob::run)
            .put("pods", PodsJob::run)
            .put("wakeUps", WakeUpsJob::run)
            .put("flips", FlipsJob::run)
            .put("probes", ProbeCostJob::run)
            .put("rest", RestJobs::atRest)
            .put("fiftyThousand", RestJobs::fiftyThousand)
            .put("hundredThousand", EndpointsJob::run)
            .buildOrThrow();

    private Bench() {}

    public static void main(String[] args) throws Exception {
        List<String> chosen = args.length == 0 ? List.copyOf(JOBS.keySet()) : List.of(args);
        if (!JOBS.keySet().containsAll(chosen)) {
            System.err.println("usage: e2e/bench [JOB...], where a job is one of " + JOBS.keySet());
            System.exit(2);
        }
        Results results = new Results(Files.createDirectories(Path.of("target", "bench")));
        if (Lab.SHRINK != 1) {
            results.note("TRIAL: the sizes below are divided by", "BENCH_SHRINK", Integer.toString(Lab.SHRINK));
        }
        int exit = 0;
        for (String name : chosen) {
            Stopwatch took = Stopwatch.createStarted();
            try (Rig rig = new Rig()) {
                Lab lab = new Lab(rig);
                if (name.equals(chosen.get(0))) {
                    results.note("version", "Consul", lab.consulVersion());
                }
                System.out.println("== " + name);
                JOBS.get(name).run(lab, results);
            } catch (Exception | AssertionError failure) {
                System.err.println(name + " failed: " + Throwables.getStackTraceAsString(failure));
                exit = 1;
            }
            System.out.println("== " + name + " took " + took.elapsed().toSeconds() + " s");
            results.save();
        }
        compareJobs(results);
        results.save();
        System.out.print(results.summary());
        System.out.println("The results are in target/bench");
        System.exit(exit);
    }

    private static void compareJobs(Results results) {
        results.ratioOfJobs("10,000 instances, to 1,000", BulkJobs.TEN_THOUSAND, BulkJobs.THOUSAND, 12);
        results.ratioOfJobs("one Pod of 5,000, to an edit", PodsJob.JOB, EditJobs.EDIT, 1.5);
    }
}
