package dev.allocsync.e2e.bench;

import static dev.allocsync.e2e.bench.Contender.ALLOCSYNC;
import static dev.allocsync.e2e.bench.Contender.ESM;
import static dev.allocsync.e2e.bench.Contender.SYNCER;
import static dev.allocsync.e2e.bench.Contender.TUNED_SYNCER;

import com.google.common.base.Preconditions;
import com.google.common.base.Stopwatch;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.e2e.rig.Child;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Operator;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Many instances from a cold start, and then at rest. The contenders start one after the other, and rest together. Each
 * has a Consul of its own, so that all the entries in that Consul's Raft log are its writes.
 */
final class RivalBulkJobs {
    private record Running(Contender who, Consul consul, Child process) {}

    private static final int SERVICES = 10;
    private static final int EACH = Lab.size(1000);

    /** As many as Kubernetes puts into an EndpointSlice. */
    private static final int PER_SLICE = Lab.size(100);

    private final Comparison comparison;
    private final String firstRow;
    private final int count;
    private final List<Running> finished = new ArrayList<>();

    private RivalBulkJobs(Comparison comparison, String firstRow, int each) {
        count = SERVICES * each;
        this.comparison = comparison;
        this.firstRow = firstRow;
    }

    static void tenThousandEndpoints(Lab lab, Results results) throws IOException {
        endpoints(lab, results, "10,000", EACH);
    }

    /** Few enough for the syncer to finish, and so to be measured at rest. */
    static void thousandEndpoints(Lab lab, Results results) throws IOException {
        endpoints(lab, results, "1,000", PER_SLICE);
    }

    /** Endpoints of Services, beside the syncer. Nothing connects to their addresses, which are in 198.18.0.0/15. */
    private static void endpoints(Lab lab, Results results, String size, int each) throws IOException {
        if (!SYNCER.canRun()) {
            results.note("rivalServices", SYNCER.toString(), "skipped: it needs its program and Consul 1.15 on PATH");
            return;
        }
        Namespace namespace = Cluster.shared().newNamespace();
        List<String> names =
                IntStream.range(0, SERVICES).mapToObj(i -> "bulk-" + i).toList();
        Api.inParallel(SERVICES, i -> createService(lab.api, namespace, names.get(i), i, each));
        RivalBulkJobs job = new RivalBulkJobs(results.comparison, size + " endpoints are in service after", each);

        for (Contender who : List.of(TUNED_SYNCER, SYNCER)) {
            Consul consul = lab.consulForRivals();
            Duration limit = Duration.ofSeconds(who == SYNCER ? 130 : 100);
            job.start(
                    who,
                    consul,
                    limit,
                    () -> lab.syncer(who, namespace, consul, "1s", "").process());
            // Its next rounds of writes would take the cores from the next contender.
            job.finished.forEach(running -> running.process().pause());
        }
        List<Running> paused = List.copyOf(job.finished);
        Consul consul = lab.consulForRivals();
        job.startOperator(
                consul,
                lab.setup(Mode.CATALOG, List.of(), consul)
                        .namespaces(namespace)
                        .features("annotations")
                        .prepare()
                        .operator());
        paused.forEach(running -> running.process().resume());

        // The syncer's interval runs from the end of one round, so this holds one whole round.
        job.rest(size + " endpoints", names, Duration.ofSeconds(45)).forEach(results.comparison::notForEsm);
    }

    /** Instances with a TCP check every 10 s, beside consul-esm, for which the benchmark registers them beforehand. */
    static void checks(Lab lab, Results results) throws IOException {
        if (!ESM.canRun()) {
            results.note("rivalChecks", ESM.toString(), "skipped: it needs its program and Consul 1.15 on PATH");
            return;
        }
        RivalBulkJobs job = new RivalBulkJobs(results.comparison, "10,000 instances with 10 s checks pass after", EACH);

        // It reads all checks of a node before each write, so it gets a node for each host.
        Consul esmConsul = lab.consulForRivals();
        Api.inParallel(4, EACH, host -> Loads.transact(esmConsul, List.of(hostForEsm("a" + host, lab.port))));
        job.start(ESM, esmConsul, Duration.ofSeconds(45), () -> lab.rig.own(ConsulEsm.start(esmConsul)));

        Consul consul = lab.consulForRivals();
        Namespace namespace = Cluster.shared().newNamespace();
        int port = lab.rig.tcp().port();
        lab.api.create(namespace, "bulk", Loads.listed(EACH, Loads.list(SERVICES, i -> """
                {"name": "bulk", "port": %d, "checks": [{"type": "tcp", "port": %d}]}""".formatted(i + 1, port))));
        job.startOperator(
                consul,
                lab.setup(Mode.CATALOG, List.of(), consul)
                        .namespaces(namespace)
                        .prepare()
                        .operator());

        job.rest("10,000 checks", List.of("bulk"), Lab.SYNC_INTERVAL).forEach(results.comparison::notForSyncer);
    }

    private void startOperator(Consul consul, Operator operator) {
        start(ALLOCSYNC, consul, Duration.ofSeconds(45), () -> operator.launch().process());
    }

    /** Times a contender from the start of its process until all instances pass. One that misses the limit is ended. */
    private void start(Contender who, Consul consul, Duration limit, Supplier<Child> launch) {
        Stopwatch clock = Stopwatch.createStarted();
        Child process = launch.get();
        while (true) {
            Preconditions.checkState(
                    process.isAlive(), "%s has exited:\n%s", who, process.isAlive() ? "" : process.log());
            Stopwatch poll = Stopwatch.createStarted();
            if (registered(consul) >= count && critical(consul) == 0) {
                comparison.put(
                        firstRow, who, Samples.format((double) clock.elapsed().toMillis()));
                finished.add(new Running(who, consul, process));
                return;
            }
            if (clock.elapsed().compareTo(limit) > 0) {
                break;
            }
            // Listing many critical checks is slow, and must leave the cores to the contender.
            Uninterruptibles.sleepUninterruptibly(
                    Duration.ofMillis(Math.min(2000, 50 + 10 * poll.elapsed().toMillis())));
        }
        String memory = Lab.residentMemory(process);
        process.close();
        comparison.put(
                firstRow,
                who,
                String.format(
                        Locale.ROOT,
                        "not done after %d s (%,d were, in %s)",
                        limit.toSeconds(),
                        registered(consul) - critical(consul),
                        memory));
    }

    /** Returns all the job's rows. */
    private List<String> rest(String what, List<String> services, Duration time) {
        String writesRow = "Writes in %d s at rest, with %s".formatted(time.toSeconds(), what);
        String wakeUpsRow = "Wake-ups of consumers meanwhile, with " + what;
        String memoryRow = "Resident memory, with " + what;
        List<Supplier<Runnable>> counters = new ArrayList<>();
        for (Running running : finished) {
            List<Watcher> consumers = services.stream()
                    .map(service -> new Watcher(running.consul(), service))
                    .toList();
            int passing =
                    consumers.stream().mapToInt(one -> one.addresses().size()).sum();
            Preconditions.checkState(passing == count, "%s has %s passing instances", running.who(), passing);
            counters.add(() -> {
                long writes = writes(running.consul());
                long wakeUps = wakeUps(consumers);
                return () -> {
                    comparison.put(writesRow, running.who(), grouped(writes(running.consul()) - writes));
                    comparison.put(wakeUpsRow, running.who(), grouped(wakeUps(consumers) - wakeUps));
                    comparison.put(memoryRow, running.who(), Lab.residentMemory(running.process()));
                };
            });
        }
        // Consul may answer a consumer's first blocking query at once, from another index.
        Uninterruptibles.sleepUninterruptibly(Duration.ofSeconds(2));
        List<Runnable> reports = counters.stream().map(Supplier::get).toList();
        Uninterruptibles.sleepUninterruptibly(time);
        reports.forEach(Runnable::run);
        return List.of(firstRow, writesRow, wakeUpsRow, memoryRow);
    }

    /** Neither Consul's own service nor consul-esm's counts. */
    private static int registered(Consul consul) {
        return consul.get("/v1/operator/usage")
                        .requiredAt("/Usage/dc1/BillableServiceInstances")
                        .asInt()
                - consul.get("/v1/catalog/service/consul-esm").size();
    }

    private static int critical(Consul consul) {
        return consul.get("/v1/health/state/critical").size();
    }

    private static long writes(Consul consul) {
        return consul.get("/v1/agent/self")
                .requiredAt("/Stats/raft/last_log_index")
                .asLong();
    }

    private static long wakeUps(List<Watcher> consumers) {
        return consumers.stream().mapToLong(Watcher::wakeUps).sum();
    }

    private static String grouped(long number) {
        return String.format(Locale.ROOT, "%,d", number);
    }

    private static String hostForEsm(String node, int port) {
        return "[%s, %s]"
                .formatted(
                        ConsulEsm.node(node),
                        String.join(
                                ",",
                                IntStream.range(0, SERVICES)
                                        .mapToObj(i ->
                                                ConsulEsm.instance(node, "bulk", "bulk-" + i, "127.0.0.1", port, 10))
                                        .toList()));
    }

    private static void createService(Api api, Namespace namespace, String name, int number, int each) {
        new BarePods(api, namespace).expose(name);
        for (int slice = 0; slice < each / PER_SLICE; slice++) {
            int subnet = number * 10 + slice;
            String endpoints = Loads.list(PER_SLICE, i -> """
                    {"addresses": ["198.18.%d.%d"], "targetRef": {"kind": "Pod", "name": "p%d-%d"}, "conditions": {"ready": true}}""".formatted(subnet, i + 1, subnet, i));
            api.send(
                    "POST",
                    "/apis/discovery.k8s.io/v1/namespaces/" + namespace.name() + "/endpointslices",
                    """
                    {"metadata": {"name": "%s-%d", "labels": {"kubernetes.io/service-name": "%s"}},
                     "addressType": "IPv4", "ports": [{"name": "http", "port": 8080}], "endpoints": %s}""".formatted(name, slice, name, endpoints));
        }
    }
}
