package dev.allocsync.e2e.faults;

import com.google.common.base.Stopwatch;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Rig;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** The command {@code e2e/faults}. */
@CommandLine.Command(
        name = "e2e/faults",
        description = "Changes workloads at random under faults, and checks what Consul holds.",
        showDefaultValues = true,
        sortOptions = false)
public final class Faults implements Callable<Integer> {
    @Option(names = "--seed", description = "The first seed.")
    private long first = 1;

    @Option(names = "--seeds", description = "How many seeds to run.")
    private int seeds = 1;

    @Option(names = "--length", description = "Faults in each seed; 0 for each kind once.")
    private int length;

    @Option(names = "--mode", description = "catalog, agent or nodes.")
    private Mode mode = Mode.CATALOG;

    @Option(names = "--acls", description = "Deny by default, and give half of the workloads an identity.")
    private boolean acls;

    @Option(names = "--old-consul", description = "Do not let Consul pose as 1.9, so that writes are not conditional.")
    private boolean oldConsul;

    @Option(names = "--spread", description = "Nearly fill the first catalog node, so that workloads straddle nodes.")
    private boolean spread;

    @Option(names = "--lease", description = "The lease in seconds. Raise it on a slow machine.")
    private int lease = 3;

    @Option(
            names = "--churn",
            paramLabel = "<minutes>",
            description = "Instead, watch one replica's heap, threads and sockets for this long.")
    private int churn;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Show this.")
    boolean help;

    public static void main(String[] args) {
        System.exit(new CommandLine(new Faults())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .execute(args));
    }

    @Override
    public Integer call() {
        if (seeds < 1 || length < 0 || lease < 2 || churn < 0) {
            System.err.println("--seeds must be at least 1, --lease at least 2, and --length and --churn not negative");
            return 2;
        }
        if (spread && mode == Mode.AGENT) {
            System.err.println("--spread needs catalog mode, since an agent has one node");
            return 2;
        }
        return (churn > 0 ? churn() : seeds()) ? 0 : 1;
    }

    private boolean seeds() {
        int failed = 0;
        for (long seed = first; seed < first + seeds; ) {
            // A failed seed may leave things behind, so the next gets new servers.
            try (Rig rig = new Rig()) {
                Site site = new Site(rig, mode, consul(), 2, Duration.ofSeconds(lease), spread);
                boolean passed = true;
                for (; passed && seed < first + seeds; seed++) {
                    Stopwatch took = Stopwatch.createStarted();
                    Run.Result result = new Run(site, mode + "-" + seed, seed)
                            .withFaults(length == 0 ? Mishap.of(mode).size() : length);
                    passed = report(result, result.violations(), took);
                }
                failed += passed ? 0 : 1;
            }
        }
        System.out.println((seeds - failed) + " passed, " + failed + " failed");
        return failed == 0;
    }

    private boolean churn() {
        try (Rig rig = new Rig()) {
            Site site = new Site(rig, mode, consul(), 1, Duration.ofMinutes(2), spread);
            Stopwatch took = Stopwatch.createStarted();
            Churn run = new Churn(site);
            Run.Result result = run.run(first, Duration.ofMinutes(churn));
            return report(
                    result,
                    Stream.concat(result.violations().stream(), run.growth().stream())
                            .toList(),
                    took);
        }
    }

    private Consul.Options consul() {
        Consul.Options options = acls ? new Consul.Options().acls() : new Consul.Options();
        return oldConsul ? options.undisguised() : options;
    }

    private static boolean report(Run.Result result, List<String> violations, Stopwatch took) {
        System.out.println(result.evidence().getFileName() + (violations.isEmpty() ? " passed in " : " FAILED in ")
                + took.elapsed().toSeconds() + " s: " + result);
        violations.forEach(violation -> System.out.println("  " + violation));
        if (!violations.isEmpty()) {
            System.out.println("  The journal and the logs are in " + result.evidence());
        }
        return violations.isEmpty();
    }
}
