package dev.allocsync.cli.run;

import com.google.common.base.Stopwatch;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.cli.kubernetes.Kubernetes;
import dev.allocsync.consul.CheckStatuses;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.controller.Events;
import dev.allocsync.controller.Workloads;
import dev.allocsync.controller.annotations.AnnotatedServices;
import dev.allocsync.controller.election.Election;
import dev.allocsync.controller.election.Leadership;
import dev.allocsync.controller.election.Offer;
import dev.allocsync.controller.election.UnusedLease;
import dev.allocsync.controller.gate.ReadinessGate;
import dev.allocsync.controller.gate.WaitingPods;
import dev.allocsync.controller.reconcile.Declarations;
import dev.allocsync.controller.reconcile.Finalizer;
import dev.allocsync.controller.reconcile.StandbyCaches;
import dev.allocsync.controller.reconcile.UndeclaredNames;
import dev.allocsync.controller.reconcile.WorkloadReconciler;
import dev.allocsync.controller.restart.Evictions;
import dev.allocsync.controller.restart.Restarts;
import dev.allocsync.controller.status.StatusWriter;
import dev.allocsync.controller.sweep.OrphanSweep;
import dev.allocsync.controller.sweep.OrphanTrial;
import dev.allocsync.controller.sweep.UnfollowedEntries;
import dev.allocsync.identity.Identities;
import dev.allocsync.identity.IdentitySettings;
import dev.allocsync.identity.LeftoverTokens;
import dev.allocsync.identity.OperatorLogin;
import dev.allocsync.identity.TokenSecrets;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Install;
import dev.allocsync.model.Term;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.probe.Lookups;
import dev.allocsync.probe.ProbeScheduler;
import dev.allocsync.probe.Reachability;
import dev.allocsync.probe.Scripts;
import dev.allocsync.probe.Secrets;
import dev.allocsync.probe.Silence;
import dev.allocsync.probe.exec.ExecScripts;
import dev.allocsync.probe.secret.CachedSecrets;
import dev.allocsync.resolve.SelfService;
import dev.allocsync.source.ReadyPods;
import dev.allocsync.source.Sources;
import dev.allocsync.sync.Standing;
import dev.allocsync.sync.run.SyncLoop;
import dev.allocsync.sync.run.SyncStatuses;
import dev.allocsync.sync.run.WorkloadMetrics;
import dev.allocsync.threads.Daemons;
import dev.allocsync.threads.Uptime;
import dev.allocsync.upstream.Upstreams;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Locale;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One running operator. This is the one place where its parts are wired together. */
final class Replica implements Leadership.Listener {
    private static final Logger LOG = LoggerFactory.getLogger(Replica.class);

    /** A loop that has made no progress for this long is taken for stuck. */
    private static final Duration STUCK = Duration.ofMinutes(1);

    private final RunSettings settings;
    private final ConsulClient consul;
    private final ProbeScheduler probes;
    private final String clusterId;
    private final Leadership leadership;
    private final Sources sources;
    private final Workloads workloads;
    private final SyncLoop sync;
    private final Identities identities;
    private final Optional<OperatorLogin> login;
    private final LeftoverTokens leftoverTokens;
    private final Upstreams upstreams;
    private final UndeclaredNames undeclaredNames;
    private final WorkloadReconciler reconciler;
    private final WaitingPods waitingPods;
    private final StandbyCaches standbyCaches;
    private final OrphanSweep sweep;
    private final AnnotatedServices annotated;
    private volatile boolean isNewInstall;

    Replica(
            RunSettings settings,
            String clusterId,
            KubernetesClient kubernetes,
            ConsulClient consul,
            MeterRegistry meters) {
        this.settings = settings;
        this.consul = consul;
        this.clusterId = clusterId;
        Install install = new Install(clusterId, settings.checkTargets(), settings.features(), settings.policy());
        String home = Kubernetes.homeOf(
                kubernetes, settings.homeNamespace().or(() -> Election.findHome(kubernetes, clusterId)));
        KubernetesClient once = Kubernetes.withoutRetries(kubernetes);
        leadership = settings.leaderElection()
                ? new Election(kubernetes, home, clusterId, settings.leaseDuration(), consul::answers)
                : Leadership.unopposed();

        if (!settings.leaderElection()) {
            UnusedLease.mark(once, home, clusterId);
        }
        SyncStatuses statuses = new SyncStatuses();
        Events events = new Events(kubernetes);
        workloads = new Workloads(
                kubernetes, settings.namespaces(), fault -> Exit.abort("Cannot watch the workloads", fault));
        sources = new Sources(kubernetes, settings.namespaces(), install.features(), workloads::wake);

        Scripts scripts = install.features().contains(Feature.EXEC)
                ? new ExecScripts(once, sources.pods(), leadership::mayWrite)
                : Scripts.NONE;
        Evictions evictions =
                new Evictions(once, new CheckStatuses(consul), install, events, leadership::mayWrite, meters);
        Restarts restarts = new Restarts(workloads, sources.pods(), evictions, InstantSource.system());
        statuses.listen(restarts::statusChanged);
        Secrets checkSecrets = install.features().contains(Feature.SECRETS)
                ? new CachedSecrets(once, settings.syncInterval())
                : Secrets.NONE;
        probes = new ProbeScheduler(settings.checkTargets(), settings.checkTls(), scripts, checkSecrets, meters);
        sync = new SyncLoop(
                settings.sync(install),
                settings.mode().open(consul, clusterId, settings.spread(), settings.agentPort(), () -> isNewInstall),
                consul::operatorToken,
                probes,
                statuses,
                change -> restarts.observe(change.workload(), change.allocation(), change.readings()),
                news -> workloads
                        .get(news.workload())
                        .ifPresent(about -> events.send(about, news.isWarning(), news.reason(), news.message())),
                meters);
        sync.followStanding(this::standingChanged);
        if (settings.workloadMetrics()) {
            statuses.listen(new WorkloadMetrics(meters, this::hasServices)::statusChanged);
        }
        ReadyPods readyPods = new ReadyPods(sources);
        probes.watchForCutOff(
                sources.pods().addressesOn(settings.nodeName()),
                (workload, address) -> readyPods.has(workload.namespace(), address),
                this::silenceChanged);
        Gauge.builder("allocsync.leader", () -> mayWrite() || sync.writesPastTerm() ? 1 : 0)
                .description("1 on the replica that writes")
                .register(meters);
        TokenSecrets secrets = new TokenSecrets(kubernetes, home, clusterId);
        login = settings.login(clusterId)
                .map(method -> new OperatorLogin(
                        method,
                        consul,
                        secrets,
                        token -> sync.isUnused(SelfService.KEY, token),
                        leadership::mayWrite,
                        settings.syncInterval()));
        identities = new Identities(
                new IdentitySettings(
                        clusterId,
                        settings.authMethod(),
                        settings.authAudience(),
                        settings.requireIdentity(),
                        settings.defaultIdentity(),
                        settings.syncInterval()),
                kubernetes,
                secrets,
                consul,
                issued -> sync.isUnused(issued.workload(), issued.token()),
                this::mayEndTokens,
                workloads::wake,
                meters);
        leftoverTokens = new LeftoverTokens(
                secrets,
                consul,
                login.isPresent(),
                settings.authMethod().isPresent(),
                saved -> mayEndTokens() && sync.isUnused(saved.workload(), saved.token()),
                settings.syncInterval());
        upstreams = new Upstreams(
                install,
                settings.syncInterval(),
                kubernetes,
                consul,
                leadership::mayWrite,
                workloads::wake,
                (key, why) -> workloads.get(key).ifPresent(about -> events.warning(about, "UpstreamEmpty", why)),
                meters);
        ReadinessGate gate = new ReadinessGate(kubernetes, workloads, sources, statuses, events, leadership::mayWrite);
        waitingPods = new WaitingPods(gate, sources.pods());
        Declarations declarations = new Declarations(install, sources, workloads::all, workloads::wake);
        statuses.listen(declarations.owners()::statusChanged);
        undeclaredNames = new UndeclaredNames(sync, declarations.owners());
        reconciler = new WorkloadReconciler(
                new Finalizer(kubernetes),
                declarations,
                identities,
                upstreams,
                sync,
                statuses,
                new StatusWriter(kubernetes, events, leadership::mayWrite),
                gate,
                workloads::wake);
        standbyCaches = new StandbyCaches(install, sources::open, workloads::all);
        annotated = new AnnotatedServices(
                kubernetes,
                install,
                settings.syncOptions(),
                sources.services(),
                workloads,
                events,
                leadership::mayWrite,
                meters);
        sweep = new OrphanSweep(
                kubernetes,
                settings.namespaces(),
                workloads,
                sync,
                statuses,
                identities,
                new UnfollowedEntries(
                        sync,
                        sources.pods(),
                        new OrphanTrial(install, new Lookups()::of, Reachability::answering),
                        declarations::unreadable),
                meters);
    }

    void fillCaches() {
        CompletableFuture<Void> sourcesFilled =
                CompletableFuture.allOf(sources.start(), upstreams.start(settings.namespaces()));
        workloads.watch(reconciler);
        sourcesFilled.join();
        LOG.info(
                "Watching {} in {} mode, as cluster {}, for Consul at {}",
                settings.namespaces().isAll()
                        ? "all namespaces"
                        : String.join(", ", new TreeSet<>(settings.namespaces().listed())),
                settings.mode().name().toLowerCase(Locale.ROOT),
                clusterId,
                settings.consul().address());
    }

    void campaign() {
        standbyCaches.start();
        leadership.campaign(this);
    }

    @Override
    public void startLeading() {
        standbyCaches.stop();
        if (leadership.tookOffer()) {
            probes.expectSilence();
        }
        login.ifPresentOrElse(own -> Daemons.fatalIfFails(own.start().thenRun(this::startWork)), this::startWork);
    }

    private void startWork() {
        isNewInstall = workloads.all().noneMatch(workload -> workload.hasFinalizer(ConsulWorkload.FINALIZER));
        sync.start(settings.selfAddress()
                .map(address -> SelfService.at(
                        clusterId, address, settings.httpAddress().getPort()))
                .orElse(Desired.NOTHING));
        identities.start();
        leftoverTokens.start();
        undeclaredNames.start();
        workloads.startReconciling();
        waitingPods.start();
        if (settings.features().contains(Feature.ANNOTATIONS)) {
            annotated.start();
        }
        sweep.start(settings.probation(), settings.syncInterval());
    }

    @Override
    public void renewed(Term term) {
        sync.renewed(term);
    }

    @Override
    public boolean canGoOnPastTerm() {
        return settings.mode().hasCatalogNodes() && consul.hasConditionalWrites();
    }

    @Override
    public void lost() {
        Exit.abort("Lost the lease", null);
    }

    @Override
    public void handOver(Offer offer) {
        if (offer == Offer.CONSUL) {
            // Nothing that is under way can end, so it is not waited for.
            Exit.restart(
                    "This replica cannot reach Consul, and a standby that can takes over",
                    settings.shutdownWait(),
                    wait -> leadership.resign());
        } else {
            Exit.restart(
                    "A standby takes over, to see whether it reaches the targets", settings.shutdownWait(), this::stop);
        }
    }

    private void standingChanged(Standing standing) {
        if (standing.title() == Standing.Title.REPLACED) {
            Exit.abort(
                    settings.leaderElection()
                            ? "Another process has taken over"
                            : "Another allocsync leads under the cluster id " + clusterId
                                    + ". Set ALLOCSYNC_LEADER_ELECTION=true to be its standby, or another ALLOCSYNC_CLUSTER_ID",
                    null);
        }
        leadership.heed(standing);
    }

    /** Says what is stuck, if anything is. Neither loop waits for a server, so no outage shows here. */
    Optional<String> hang() {
        if (sync.sinceLastStep().compareTo(STUCK) > 0) {
            return Optional.of("the sync loop has made no progress for a minute");
        }
        return Uptime.now() - probes.lastProgress() > STUCK.toNanos()
                ? Optional.of("the probe loop has made no progress for a minute")
                : Optional.empty();
    }

    private boolean hasServices(WorkloadKey key) {
        return workloads
                .get(key)
                .filter(workload -> !workload.isMarkedForDeletion()
                        && !workload.getSpec().services().isEmpty())
                .isPresent();
    }

    private void silenceChanged(Silence silence) {
        if (silence.counts()) {
            LOG.warn(
                    "No probed address answers, so the targets are taken for gone{}",
                    silence.keepsStatuses() ? ", but for ready Pods, which keep their status" : "");
        } else if (silence.keepsStatuses()) {
            LOG.warn(
                    "No probed address answers, so this replica may be cut off. Statuses stay, and the Lease is offered to a standby");
        }
        sync.setCutOff(silence.keepsStatuses());
        leadership.setCutOff(silence.isUnconfirmed());
    }

    /** The saved tokens of a cluster's copy are in use in the original. */
    private boolean mayEndTokens() {
        return leadership.mayWrite() && sync.standing().title() == Standing.Title.OWNER;
    }

    boolean mayWrite() {
        return leadership.mayWrite();
    }

    void stop(Duration wait) {
        Stopwatch stopping = Stopwatch.createStarted();
        identities.stopLogins();
        try {
            if (!sync.stop(wait)) {
                LOG.warn("Consul did not answer within ALLOCSYNC_SHUTDOWN_WAIT; the next leader finishes the work");
            }
            identities.stop(wait.minus(stopping.elapsed()));
            if (login.isPresent()) {
                login.get().stop(wait.minus(stopping.elapsed()));
            }
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
        leadership.resign();
    }
}
