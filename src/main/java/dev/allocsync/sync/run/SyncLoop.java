package dev.allocsync.sync.run;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Queues;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Entry;
import dev.allocsync.model.FailingCheck;
import dev.allocsync.model.Term;
import dev.allocsync.model.Verdict;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.probe.Lookups;
import dev.allocsync.probe.ProbeScheduler;
import dev.allocsync.probe.Reachability;
import dev.allocsync.resolve.SelfService;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.Input;
import dev.allocsync.sync.InstallStatus;
import dev.allocsync.sync.Standing;
import dev.allocsync.sync.SyncSettings;
import dev.allocsync.sync.machine.Questions;
import dev.allocsync.sync.machine.SyncMachine;
import dev.allocsync.threads.Daemons;
import dev.allocsync.threads.Uptime;
import dev.allocsync.threads.WorkloadLog;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * Runs the {@link SyncMachine} on one thread, and carries out its effects. That thread waits for nothing but its next
 * input: requests to Consul run on threads of their own, as many as the machine has under way. Other threads reach the
 * machine through the inbox alone.
 */
public final class SyncLoop {
    private static final Logger LOG = LoggerFactory.getLogger(SyncLoop.class);

    /** How often it looks for a new token in the operator's token file. */
    private static final long TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private final BlockingQueue<Message> inbox = new LinkedBlockingQueue<>();
    private final Executor requestThreads = Executors.newCachedThreadPool(Daemons.named("consul-%d"));
    private final CountDownLatch stopped = new CountDownLatch(1);
    private final Lookups firstLookups = new Lookups();

    /** Apart from the first lookups, so that no backlog of these holds up a new instance. */
    private final Lookups refreshes = new Lookups();

    /** By location. */
    private final Map<String, Registry.Watch> watches = new HashMap<>();

    private final SyncMachine machine;
    private final Registry registry;
    private final Requests requests;
    private final Supplier<Token> operatorToken;
    private final ProbeScheduler probes;
    private final SyncStatuses statuses;
    private final Consumer<Effect.Readings> restarts;
    private final Consumer<Effect.News> events;
    private final SyncMetrics metrics;
    private volatile Consumer<WorkloadKey> onOrphans = key -> {};
    private volatile Consumer<Standing> onStanding = next -> {};
    private volatile boolean isRunning;
    private volatile Standing standing = Standing.STANDBY;
    private volatile long lastStep;

    private sealed interface Message {}

    private record Told(Input input) implements Message {}

    /** It is answered after the step that takes the inputs before it. */
    private record Question(Runnable answer) implements Message {}

    /** {@code restarts} and {@code events} are called on the loop's thread, so they must not block. */
    public SyncLoop(
            SyncSettings settings,
            Registry registry,
            Supplier<Token> operatorToken,
            ProbeScheduler probes,
            SyncStatuses statuses,
            Consumer<Effect.Readings> restarts,
            Consumer<Effect.News> events,
            MeterRegistry meters) {
        this.registry = registry;
        this.operatorToken = operatorToken;
        this.probes = probes;
        this.statuses = statuses;
        this.restarts = restarts;
        this.events = events;
        machine = new SyncMachine(settings, new SplittableRandom());
        requests = new Requests(registry, operatorToken, Reachability::answering);
        metrics = new SyncMetrics(meters, statuses, settings.peers().listed());
    }

    /** @param self what the operator's own service should be */
    public void start(Desired self) {
        declare(Declaration.standalone(SelfService.KEY, self));
        registry.watch(new Watcher());
        lastStep = Uptime.now();
        isRunning = true;
        Daemons.start("sync", this::run);
    }

    public void declare(Declaration declaration) {
        tell(new Input.Declare(declaration));
    }

    /** Call it before the workload's first declaration, with what its status says. */
    public void recall(WorkloadKey key, List<FailingCheck> failing) {
        tell(new Input.Recall(key, failing));
    }

    public void forget(WorkloadKey key) {
        tell(new Input.Forget(key));
    }

    public void renewed(Term term) {
        tell(new Input.Renewed(term));
    }

    public void setCutOff(boolean isCutOff) {
        tell(new Input.CutOff(isCutOff));
    }

    /** Waits for the loop's next step. */
    public Set<WorkloadKey> inheritedOrphans() {
        return ask(Questions::inheritedOrphans);
    }

    /** Waits for the loop's next step. */
    public Optional<Map<WorkloadKey, Set<String>>> undeclaredNames() {
        return ask(Questions::undeclaredNames);
    }

    public Standing standing() {
        return standing;
    }

    /** The listener is told of each change. It must not block. */
    public void followStanding(Consumer<Standing> listener) {
        onStanding = listener;
    }

    /** Whether it goes on past the Lease's term, and no successor has stopped it. */
    public boolean writesPastTerm() {
        InstallStatus status = metrics.install();
        return status.isPastTerm()
                && (status.role() == InstallStatus.Role.OWNER || status.role() == InstallStatus.Role.CONTESTED);
    }

    /** How long ago the loop last took a step, which it does twice a second at least. Zero on a standby. */
    public Duration sinceLastStep() {
        return Duration.ofNanos(isRunning ? Uptime.now() - lastStep : 0);
    }

    /** The listener is told of a workload whose entries turn up while it is not declared. It must not block. */
    public void followOrphans(Consumer<WorkloadKey> listener) {
        onOrphans = listener;
    }

    /** Waits for the loop's next step. */
    public List<Entry> unprobedEntriesOf(Set<WorkloadKey> orphans) {
        return ask(its -> its.unprobedEntriesOf(orphans));
    }

    /** @param findings as in {@link Input.OrphansTried} */
    public void orphansTried(Map<String, String> findings) {
        tell(new Input.OrphansTried(findings));
    }

    public void removeOrphans(WorkloadKey key) {
        tell(new Input.RemoveOrphans(key));
    }

    /** Waits for the loop's next step. */
    public Map<WorkloadKey, Integer> entryCounts() {
        return ask(Questions::entryCounts);
    }

    /** Waits for the loop's next step. */
    public boolean hasEntries(Set<WorkloadKey> keys) {
        return ask(its -> its.hasEntries(keys));
    }

    /** Waits for the loop's next step. */
    public boolean isUnused(WorkloadKey key, Token token) {
        return ask(its -> its.isUnused(key, token));
    }

    /** Finishes the writes under way and removes the operator's own service. False if the time ran out. */
    public boolean stop(Duration wait) throws InterruptedException {
        tell(new Input.Stop());
        return !isRunning || stopped.await(wait.toNanos(), TimeUnit.NANOSECONDS);
    }

    private void tell(Input input) {
        inbox.add(new Told(input));
    }

    private <T> T ask(Function<Questions, T> question) {
        CompletableFuture<T> answer = new CompletableFuture<>();
        inbox.add(new Question(() -> answer.complete(question.apply(machine.questions()))));
        return answer.join();
    }

    private void run() {
        Token token = operatorToken.get();
        List<Message> messages = new ArrayList<>();
        while (true) {
            long wait = Math.min(machine.nextStep() - Uptime.now(), TICK_NANOS);
            Queues.drainUninterruptibly(inbox, messages, 1, Duration.ofNanos(Math.max(0, wait)));
            inbox.drainTo(messages);
            if (!token.equals(operatorToken.get())) {
                token = operatorToken.get();
                messages.add(new Told(new Input.TokenChanged()));
            }
            List<Input> inputs =
                    ImmutableList.copyOf(Iterables.transform(Iterables.filter(messages, Told.class), Told::input));
            List<Effect> effects = machine.step(Uptime.now(), inputs);
            // Before the effects, so that whoever reads a status finds the standing that it came from.
            publish(machine.questions().standing());
            effects.forEach(this::carryOut);
            Iterables.filter(messages, Question.class)
                    .forEach(question -> question.answer().run());
            messages.clear();
            lastStep = Uptime.now();
            if (machine.hasStopped()) {
                stopped.countDown();
            }
        }
    }

    private void publish(Standing next) {
        if (!next.equals(standing)) {
            standing = next;
            onStanding.accept(next);
        }
    }

    private void carryOut(Effect effect) {
        if (effect instanceof Effect.Request request) {
            requestThreads.execute(() -> tell(requests.make(request)));
        } else if (effect instanceof Effect.StartProbe start) {
            startProbe(start.workload(), start.allocation(), start.checkId(), start);
        } else if (effect instanceof Effect.StopProbe stop) {
            probes.stop(stop.checkId());
        } else if (effect instanceof Effect.StartWatch start) {
            Input changed = new Input.LocationChanged(start.location());
            watches.put(start.location(), registry.watch(start.location(), () -> tell(changed)));
        } else if (effect instanceof Effect.StopWatch stop) {
            requireNonNull(watches.remove(stop.location())).close();
        } else if (effect instanceof Effect.LookUp lookUp) {
            Daemons.fatalIfFails((lookUp.isRefresh() ? refreshes : firstLookups)
                    .of(lookUp.workload(), lookUp.host())
                    .exceptionally(unresolved -> List.of())
                    .thenAccept(addresses -> tell(new Input.LookedUp(lookUp.host(), addresses))));
        } else if (effect instanceof Effect.Publish publish) {
            statuses.publish(publish.workload(), publish.status());
        } else if (effect instanceof Effect.PublishInstall publish) {
            metrics.record(publish.status());
        } else if (effect instanceof Effect.Readings readings) {
            restarts.accept(readings);
        } else if (effect instanceof Effect.News news) {
            log(new Effect.Log(news.isWarning() ? Level.WARN : Level.INFO, news.workload(), news.message(), null));
            events.accept(news);
        } else if (effect instanceof Effect.Orphans orphans) {
            onOrphans.accept(orphans.workload());
        } else if (effect instanceof Effect.Measure measure) {
            metrics.record(measure);
        } else if (effect instanceof Effect.Log line && LOG.isEnabledForLevel(line.level())) {
            log(line);
        }
    }

    private void startProbe(WorkloadKey workload, String allocation, String checkId, Effect.StartProbe start) {
        Consumer<Verdict> listener = verdict -> tell(new Input.Probed(workload, allocation, checkId, verdict));
        if (start.isForAgent()) {
            probes.startForAgent(workload, checkId, start.probe(), start.status(), listener);
        } else {
            probes.start(workload, checkId, start.probe(), start.status(), listener);
        }
    }

    private static void log(Effect.Log line) {
        Runnable write = () -> LOG.atLevel(line.level()).setCause(line.fault()).log("{}", line.message());
        if (line.workload() == null) {
            write.run();
        } else {
            WorkloadLog.of(line.workload(), write);
        }
    }

    private final class Watcher implements Registry.Watcher {
        @Override
        public void healthChanged(String location) {
            tell(new Input.HealthChanged(location));
        }

        @Override
        public void failing(Set<String> instances) {
            tell(new Input.Failing(instances));
        }

        @Override
        public void membersChanged() {
            tell(new Input.MembersChanged());
        }
    }
}
