package dev.allocsync.e2e.faults;

import com.google.common.base.Throwables;
import com.google.common.collect.Range;
import dev.allocsync.e2e.rig.ConsulProxy;
import dev.allocsync.e2e.rig.Operator;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One seed: fills the site, changes it under faults, lets it settle, and empties it, all before the oracle's eyes. */
final class Run {
    private static final int MILLIS_BETWEEN_CHANGES = 150;
    private static final Duration LONGEST_CALM = Duration.ofSeconds(30);

    private final Site site;
    private final Journal journal;
    private final Oracle oracle;
    private final Random random;
    private final Lookout lookout;
    private final Traffic traffic;
    private final Tokens tokens;

    private final Settling settling;
    private final User user;
    private int writesSeen;
    private int changesSinceWrite;
    private int strayTokens;

    /** When a replica exited, if none has been ready since. */
    private @Nullable Instant vacantSince;

    /** What the oracle found, and how much it had to judge. */
    record Result(
            List<String> violations,
            Path evidence,
            int changes,
            int mistakes,
            int writes,
            int lateWrites,
            int looks,
            int straddlingLooks,
            int promises,
            Verdict verdict,
            int restarts,
            int logouts,
            int excusedTokens) {
        @Override
        public String toString() {
            return "%d changes, %d mistakes, %d writes (%d late), %d restarts, %d looks (%d at a service on several nodes), %d promises, %d logouts (%d tokens excused)\n%s"
                    .formatted(
                            changes,
                            mistakes,
                            writes,
                            lateWrites,
                            restarts,
                            looks,
                            straddlingLooks,
                            promises,
                            logouts,
                            excusedTokens,
                            verdict.toString().indent(2).stripTrailing());
        }
    }

    Run(Site site, String name, long seed) {
        this.site = site;
        journal = new Journal(name);
        oracle = new Oracle(new Excuses(site.lease(), site.probesPastTerm()), Instant.now());
        // Random's first draws are alike for seeds that are close.
        random = new Random(new SplittableRandom(seed).nextLong());
        Strangers strangers = new Strangers(site, journal);
        lookout = new Lookout(site, oracle, strangers);
        traffic = new Traffic(site, strangers, oracle.excuses(), journal);
        settling = new Settling(site, strangers, traffic, journal);
        user = new User(site, oracle, journal, new Random(random.nextLong()));
        tokens = new Tokens(site);
        site.proxies()
                .forEach(proxy -> proxy.onEnd((request, status) -> {
                    tokens.saw(request);
                    traffic.ended(proxy, request, status);
                }));
    }

    Result withFaults(int count) {
        return around(saboteur -> {
            // Once the lanes run, some excuse is nearly always in force. So the plain bounds get a time with no fault,
            // and the longer ones a fault that meets no other.
            stayCalm();
            saboteur.cause(random.nextBoolean() ? Mishap.KILL_LEADER : Mishap.CUT_LEADER_OFF_API_SERVER, random);
            List<Mishap> dealt = Mishap.deal(site.mode(), count, random);
            CompletableFuture.allOf(Stream.of(Mishap.Lane.values())
                            .map(lane -> {
                                Random own = new Random(random.nextLong());
                                return Loop.inBackground(() -> dealt.stream()
                                        .filter(mishap -> mishap.lane() == lane)
                                        .forEach(mishap -> saboteur.cause(mishap, own)));
                            })
                            .toArray(CompletableFuture<?>[]::new))
                    .join();
        });
    }

    /** The user makes changes for as long as the trouble lasts. */
    Result around(Consumer<Saboteur> trouble) {
        int restarts = site.replicas().restarts();
        try (Loop ignoredKubelet = new Loop(100, this::tend);
                Loop ignoredClock = new Loop(FairClock.BEAT.toMillis(), this::beat);
                Loop ignoredWatch = new Loop(0, lookout::look)) {
            play(trouble);
        } catch (RuntimeException | AssertionError stuck) {
            journal.violation("run stuck", Throwables.getStackTraceAsString(stuck));
        }
        site.replicas().judgeLogs(journal);
        if (site.spreads() && lookout.straddlingLooks() == 0) {
            journal.violation("nothing spread", "no service of a workload was ever on several nodes");
        }
        traffic.excuseLateWrites();
        Verdict verdict = oracle.verdict();
        verdict.findings().forEach(finding -> journal.violation(finding.check(), finding.detail()));
        if (!journal.violations().isEmpty()) {
            journal.attach("consul.log", site.agent().log());
            List<Operator> replicas = site.replicas().all();
            replicas.forEach(replica -> journal.attach("replica-" + replicas.indexOf(replica) + ".log", replica.log()));
        }
        return new Result(
                journal.violations(),
                journal.directory(),
                user.changesMade(),
                user.mistakesMade(),
                traffic.writes(),
                traffic.lateWrites(),
                lookout.looks(),
                lookout.straddlingLooks(),
                oracle.losses().promises(),
                verdict,
                site.replicas().restarts() - restarts,
                tokens.logouts(),
                strayTokens);
    }

    /** A starved machine may fail a request, whose excuse then covers the first seconds. */
    private void stayCalm() {
        Duration began = oracle.clock().now();
        Duration calm;
        do {
            Pace.pause(500);
            calm = oracle.clock().now().minus(began);
        } while (calm.compareTo(oracle.verdict().checked().isEmpty() ? LONGEST_CALM : Mortality.DEAD_FOR) < 0);
    }

    private void play(Consumer<Saboteur> trouble) {
        if (site.spreads()) {
            Ballast.load(site.namespace());
        }
        user.createAll();
        if (!settling.await(() -> oracle.losses().promisesCoverAllWanted()
                ? List.of()
                : List.of(new Settling.Finding("Consul differs from the specs", "before any fault")))) {
            return;
        }
        try (Loop ignored = new Loop(MILLIS_BETWEEN_CHANGES, this::change);
                Mortality ignoredToo = new Mortality(site.targets(), oracle, journal)) {
            trouble.accept(new Saboteur(site, oracle.excuses(), lookout, traffic, tokens, journal));
        }
        journal.note("the faults have ended");
        user.mendAll();
        Supplier<List<Settling.Finding>> writes = settling.writes();
        if (settling.await(() -> Stream.of(writes.get(), settling.differencesFrom(user.apps()))
                .flatMap(List::stream)
                .toList())) {
            journal.note("settled");
            user.deleteAll();
            if (settling.await(() -> Stream.of(settling.differencesFrom(List.of()), tokens.left())
                    .flatMap(List::stream)
                    .toList())) {
                strayTokens = tokens.sweep();
            }
        }
        journal.note("done");
    }

    /** While the operator is away the user slows down, or no instance would be wanted throughout. */
    private void change() {
        changesSinceWrite = traffic.writes() == writesSeen ? changesSinceWrite + 1 : 0;
        writesSeen = traffic.writes();
        for (int i = 0; changesSinceWrite > 10 && i < 20 && traffic.writes() == writesSeen; i++) {
            Pace.pause(100);
        }
        user.change();
    }

    private void beat() {
        // On a starved machine Consul may lose its leader with no fault, and the agents then cannot sync.
        if (!site.makeRound()) {
            oracle.excuses().consulAway(Range.singleton(Instant.now()));
        }
        oracle.clock().beat(Instant.now());
    }

    private void tend() {
        Instant now = Instant.now();
        if (site.replicas().restartExited(journal) && vacantSince == null) {
            vacantSince = now;
        }
        if (vacantSince != null && site.replicas().hasReady(replica -> true)) {
            oracle.excuses().leaderLost(Range.closed(vacantSince, Instant.now()));
            vacantSince = null;
        }
        site.proxies().forEach(ConsulProxy::forget);
    }
}
