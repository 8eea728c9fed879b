package dev.allocsync.e2e.faults;

import static java.util.stream.Collectors.partitioningBy;

import com.google.common.base.Throwables;
import dev.allocsync.e2e.rig.ConsulProxy;
import dev.allocsync.e2e.rig.Operator;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** One seed: fills the site, changes it under faults, lets it settle, and empties it, all before the oracle's eyes. */
final class Run {
    private static final int MILLIS_BETWEEN_CHANGES = 150;

    private final Site site;
    private final Journal journal;
    private final Promises promises;
    private final Random random;
    private final Lookout lookout;
    private final Traffic traffic;
    private final Tokens tokens;

    private final Settling settling;
    private final User user;
    private int writesSeen;
    private int changesSinceWrite;
    private int strayTokens;

    /** What the oracle found, and how much it had to judge. */
    record Result(
            List<String> violations,
            Path evidence,
            int changes,
            int writes,
            int lateWrites,
            int looks,
            int straddlingLooks,
            int promises,
            int excusedLate,
            int excusedRestore,
            int restarts,
            int logouts,
            int excusedTokens) {
        @Override
        public String toString() {
            return "%d changes, %d writes (%d late), %d restarts, %d looks (%d at a service on several nodes), %d promises (excused: %d by a restore, %d by a late write), %d logouts (%d tokens excused)"
                    .formatted(
                            changes,
                            writes,
                            lateWrites,
                            restarts,
                            looks,
                            straddlingLooks,
                            promises,
                            excusedRestore,
                            excusedLate,
                            logouts,
                            excusedTokens);
        }
    }

    Run(Site site, String name, long seed) {
        this.site = site;
        journal = new Journal(name);
        promises = new Promises(journal);
        // Random's first draws are alike for seeds that are close.
        random = new Random(new SplittableRandom(seed).nextLong());
        Strangers strangers = new Strangers(site, journal);
        lookout = new Lookout(site, promises, strangers);
        traffic = new Traffic(strangers, site.replicas(), journal);
        settling = new Settling(site, strangers, traffic, journal);
        user = new User(site, promises, journal, new Random(random.nextLong()));
        tokens = new Tokens(site);
        site.proxies()
                .forEach(proxy -> proxy.onEnd(request -> {
                    tokens.saw(request);
                    traffic.ended(request);
                }));
    }

    Result withFaults(int count) {
        return around(saboteur -> {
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
                Loop ignoredWatch = new Loop(0, lookout::look)) {
            play(trouble);
        } catch (RuntimeException | AssertionError stuck) {
            journal.violation("run stuck", Throwables.getStackTraceAsString(stuck));
        }
        site.replicas().judgeLogs(journal);
        if (site.spreads() && lookout.straddlingLooks() == 0) {
            journal.violation("nothing spread", "no service of a workload was ever on several nodes");
        }
        Map<Boolean, List<Promises.Gap>> gaps =
                promises.gaps().stream().collect(partitioningBy(gap -> traffic.explains(gap, this::isBeyondRecall)));
        gaps.get(false).forEach(gap -> journal.violation("wanted instance lost", gap.toString()));
        if (!journal.violations().isEmpty()) {
            journal.attach("consul.log", site.agent().log());
            List<Operator> replicas = site.replicas().all();
            replicas.forEach(replica -> journal.attach("replica-" + replicas.indexOf(replica) + ".log", replica.log()));
        }
        return new Result(
                journal.violations(),
                journal.directory(),
                user.changesMade(),
                traffic.writes(),
                traffic.lateWrites(),
                lookout.looks(),
                lookout.straddlingLooks(),
                promises.given(),
                gaps.get(true).size(),
                promises.takenByRestores(),
                site.replicas().restarts() - restarts,
                tokens.logouts(),
                strayTokens);
    }

    /** Only the replica that sent a write knows to revoke it. */
    private boolean isBeyondRecall(Instant sent, Instant ended) {
        // A paused leader exits only once it has woken.
        return !site.hasConditionalWrites()
                || site.replicas().exitedBetween(sent, ended.plus(site.lease().multipliedBy(2)));
    }

    private void play(Consumer<Saboteur> trouble) {
        if (site.spreads()) {
            Ballast.load(site.namespace());
        }
        user.createAll();
        if (!settling.await(() -> promises.coverAllWanted()
                ? List.of()
                : List.of(new Settling.Finding("Consul differs from the specs", "before any fault")))) {
            return;
        }
        try (Loop ignored = new Loop(MILLIS_BETWEEN_CHANGES, this::change)) {
            trouble.accept(new Saboteur(site, promises, lookout, traffic, tokens, journal));
        }
        journal.note("the faults have ended");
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

    private void tend() {
        site.replicas().restartExited(journal);
        site.proxies().forEach(ConsulProxy::forget);
    }
}
