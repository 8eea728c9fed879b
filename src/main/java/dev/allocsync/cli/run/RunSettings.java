package dev.allocsync.cli.run;

import dev.allocsync.cli.settings.Mode;
import dev.allocsync.cli.settings.Setting;
import dev.allocsync.cli.settings.Settings;
import dev.allocsync.consul.ConsulSettings;
import dev.allocsync.consul.Spread;
import dev.allocsync.controller.annotations.SyncOptions;
import dev.allocsync.identity.OperatorLogin;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Install;
import dev.allocsync.model.Peers;
import dev.allocsync.model.Policy;
import dev.allocsync.source.Namespaces;
import dev.allocsync.sync.SyncSettings;
import dev.allocsync.threads.Uptime;
import dev.allocsync.tls.TlsFiles;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/** All that {@code run} is told, checked before anything starts. */
public record RunSettings(
        ConsulSettings consul,
        Mode mode,
        Spread spread,
        OptionalInt agentPort,
        Optional<String> clusterId,
        Namespaces namespaces,
        Optional<String> homeNamespace,
        Set<Feature> features,
        SyncOptions syncOptions,
        CheckTargets checkTargets,
        TlsFiles checkTls,
        Optional<String> authMethod,
        Optional<String> authAudience,
        Optional<String> loginMethod,
        Optional<Path> loginTokenFile,
        boolean requireIdentity,
        Optional<String> defaultIdentity,
        Policy policy,
        Duration syncInterval,
        Duration probation,
        Peers peers,
        Duration peerTimeout,
        String nodeName,
        Duration shutdownWait,
        Duration requestTimeout,
        boolean leaderElection,
        Duration leaseDuration,
        InetSocketAddress httpAddress,
        boolean workloadMetrics,
        Optional<String> selfAddress) {

    static RunSettings of(Settings settings) {
        return of(settings, settings.checkTls(), settings.loginMethod().map(method -> settings.loginTokenFile()));
    }

    /** Throws what {@code run} would at its start, apart from the files that only the operator's Pod has. */
    public static void verify(Settings settings) {
        of(settings, new TlsFiles("ALLOCSYNC_CHECK", null, null, null), Optional.empty());
        settings.logFormat();
        settings.logLevel();
    }

    private static RunSettings of(Settings settings, TlsFiles checkTls, Optional<Path> loginTokenFile) {
        return new RunSettings(
                settings.consul(),
                settings.mode(),
                settings.spread(),
                settings.agentPort(),
                settings.clusterId(),
                settings.namespaces(),
                settings.homeNamespace(),
                settings.features(),
                settings.syncOptions(),
                settings.checkTargets(),
                checkTls,
                settings.authMethod(),
                settings.authAudience(),
                settings.loginMethod(),
                loginTokenFile,
                settings.isOn(Setting.REQUIRE_IDENTITY),
                settings.defaultIdentity(),
                settings.policy(),
                settings.duration(Setting.SYNC_INTERVAL, "100ms", "8760h"),
                settings.duration(Setting.PROBATION, "0", "8760h"),
                settings.peers(),
                settings.duration(Setting.PEER_TIMEOUT, "1s", "8760h"),
                settings.nodeName(),
                settings.duration(Setting.SHUTDOWN_WAIT, "0", "1h"),
                settings.requestTimeout(),
                settings.isOn(Setting.LEADER_ELECTION),
                settings.duration(Setting.LEASE_DURATION, "2s", "1h"),
                settings.httpAddress(),
                settings.isOn(Setting.WORKLOAD_METRICS),
                settings.selfAddress());
    }

    SyncSettings sync(Install install) {
        return new SyncSettings(
                install,
                syncInterval,
                requestTimeout,
                mode.hasCatalogNodes(),
                leaderElection,
                probation,
                peers,
                peerTimeout,
                Instant.now().minusNanos(Uptime.now()));
    }

    Optional<OperatorLogin.Method> login(String id) {
        return loginMethod.map(name -> new OperatorLogin.Method(name, loginTokenFile.orElseThrow(), id));
    }

    RunSettings watching(Namespaces watched) {
        return new RunSettings(
                consul,
                mode,
                spread,
                agentPort,
                clusterId,
                watched,
                homeNamespace,
                features,
                syncOptions,
                checkTargets,
                checkTls,
                authMethod,
                authAudience,
                loginMethod,
                loginTokenFile,
                requireIdentity,
                defaultIdentity,
                policy,
                syncInterval,
                probation,
                peers,
                peerTimeout,
                nodeName,
                shutdownWait,
                requestTimeout,
                leaderElection,
                leaseDuration,
                httpAddress,
                workloadMetrics,
                selfAddress);
    }
}
