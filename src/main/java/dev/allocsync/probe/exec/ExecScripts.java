package dev.allocsync.probe.exec;

import com.google.common.collect.MapMaker;
import com.google.common.util.concurrent.RateLimiter;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Text;
import dev.allocsync.probe.Scripts;
import dev.allocsync.source.CachedPod;
import dev.allocsync.source.Pods;
import dev.allocsync.threads.Daemons;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.Collections;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs script checks through the Kubernetes exec API. */
public final class ExecScripts implements Scripts {
    private static final Logger LOG = LoggerFactory.getLogger(ExecScripts.class);
    private static final int STARTING = 16;
    private static final int OPEN = 512;
    private static final Duration QUICK = Duration.ofMillis(500);

    private final KubernetesClient client;
    private final Pods pods;
    private final BooleanSupplier mayWrite;
    private final Slots slots = new Slots(STARTING, OPEN);
    private final RateLimiter warnings = RateLimiter.create(1 / 60.0);

    /** Those whose last run timed out. A check passes the same object at each run, and drops it when it ends. */
    private final Set<Probe.Script> hung =
            Collections.newSetFromMap(new MapMaker().weakKeys().makeMap());

    private final ScheduledExecutorService thread = Daemons.pool("scripts", 1);

    /** @param client must not retry, or a script could start long after its Pod's consent was checked */
    public ExecScripts(KubernetesClient client, Pods pods, BooleanSupplier mayWrite) {
        this.client = client;
        this.pods = pods;
        this.mayWrite = mayWrite;
    }

    @Override
    public CompletableFuture<Outcome> run(Probe.Script script) {
        CompletableFuture<Outcome> outcome = new CompletableFuture<>();
        thread.execute(() -> {
            Slots.Claim claim = slots.claim(script.namespace(), hung.contains(script), granted -> {
                try {
                    start(script, granted, outcome);
                } catch (RuntimeException | Error fault) {
                    // The executor would swallow it, and the slot would never be released.
                    LOG.error("Cannot start a script in Pod {}/{}", script.namespace(), script.pod(), fault);
                    outcome.completeExceptionally(fault);
                }
            });
            var unused = outcome.whenCompleteAsync(
                    (ended, failure) -> {
                        claim.release();
                        note(script, ended);
                    },
                    thread);
        });
        CompletableFuture<Outcome> judged = outcome.thenApply(ended -> ended instanceof NotStarted && isDown(script)
                ? new Missing("the container " + Text.quote(script.container()) + " is not running")
                : ended);
        var unused = judged.whenComplete((ended, failure) -> outcome.cancel(false));
        return judged;
    }

    /** A kubelet refuses the connection for such a container, with a status that does not tell that from an outage. */
    private boolean isDown(Probe.Script script) {
        return podOf(script)
                .filter(pod -> pod.startedAt() == null && !pod.containers().getOrDefault(script.container(), false))
                .isPresent();
    }

    private void start(Probe.Script script, Slots.Claim claim, CompletableFuture<Outcome> outcome) {
        if (outcome.isDone()) {
            return;
        }
        if (!consents(script)) {
            outcome.complete(new NotStarted("the Pod is gone, or no longer allows scripts"));
        } else if (!mayWrite.getAsBoolean()) {
            outcome.complete(new NotStarted("this replica does not hold the lease"));
        } else {
            Future<?> aging = thread.schedule(claim::linger, QUICK.toMillis(), TimeUnit.MILLISECONDS);
            var unused = outcome.whenComplete((ended, failure) -> aging.cancel(false));
            new ExecSession(client, script, thread, outcome).open();
        }
    }

    /** The probes of a Pod that withdrew its consent go on, since its instances are held. */
    private boolean consents(Probe.Script script) {
        return podOf(script)
                .filter(pod -> pod.consents().contains(Feature.EXEC))
                .isPresent();
    }

    private Optional<Origin.Pod> podOf(Probe.Script script) {
        return pods.get(script.namespace(), script.pod())
                .map(CachedPod::allocation)
                .map(allocation -> (Origin.Pod) allocation.origin());
    }

    private void note(Probe.Script script, @Nullable Outcome outcome) {
        if (outcome instanceof TimedOut) {
            hung.add(script);
        } else if (outcome instanceof Exited) {
            hung.remove(script);
        } else if (outcome instanceof NotStarted notStarted && !isDown(script) && warnings.tryAcquire()) {
            LOG.warn(
                    "Cannot start a script in Pod {}/{}, so its check keeps its status: {}",
                    script.namespace(),
                    script.pod(),
                    notStarted.why());
        }
    }
}
