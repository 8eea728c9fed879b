package dev.allocsync.identity;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.consul.Access;
import dev.allocsync.consul.Acl;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.threads.Backoff;
import dev.allocsync.threads.Daemons;
import dev.allocsync.threads.Pause;
import dev.allocsync.threads.SerialTask;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives each workload its access to Consul, and wakes it when that changes. No call waits for a server. */
public final class Identities {
    private static final Logger LOG = LoggerFactory.getLogger(Identities.class);
    private static final Problem LOGGING_OUT = new Problem(Reason.PROGRESSING, "identity: logging out");

    private final IdentitySettings settings;
    private final TokenSecrets secrets;
    private final Consumer<WorkloadKey> wake;
    private final Logins logins;
    private final IdentityEdits edits;
    private final Function<WorkloadKey, Identity> newIdentity;
    private final ScheduledExecutorService threads = Daemons.pool("identity", 4);
    private final Pause nextListing;
    private final Map<WorkloadKey, Identity> identities = new HashMap<>();
    private final Set<WorkloadKey> awaitingSecrets = new HashSet<>();
    private Set<Token> unknown = Set.of();

    /** Until the Secrets are read, a login could make a second token. */
    private Optional<Problem> unread =
            Optional.of(new Problem(Reason.PROGRESSING, "identity: reading the saved tokens"));

    public Identities(
            IdentitySettings settings,
            KubernetesClient kubernetes,
            TokenSecrets secrets,
            ConsulClient consul,
            Predicate<Login> isUnused,
            BooleanSupplier mayWrite,
            Consumer<WorkloadKey> wake,
            MeterRegistry meters) {
        Acl acl = new Acl(consul);
        this.settings = settings;
        this.secrets = secrets;
        this.wake = wake;
        logins = new Logins(settings, kubernetes, consul, meters);
        edits = new IdentityEdits(settings, logins, threads, wake);
        newIdentity = key -> new Identity(
                key, settings, new WorkloadTokens(secrets, acl, isUnused), logins, threads, mayWrite, wake);
        nextListing = new Pause(settings.interval());
        Gauge.builder("allocsync.tokens", this::countTokens)
                .description("Consul tokens held for workloads")
                .register(meters);
    }

    /** Call it on becoming the leader. */
    public void start() {
        if (settings.authMethod().isPresent()) {
            new SerialTask(threads, this::readSecrets).ask();
        }
    }

    /** No login starts after this. */
    public void stopLogins() {
        logins.threads.shutdown();
    }

    /** Lets the logins under way save their tokens, and logs out those that the next leader could not find. */
    public void stop(Duration wait) throws InterruptedException {
        stopLogins();
        if (!logins.awaitEnd(wait)) {
            LOG.warn("A login did not end within ALLOCSYNC_SHUTDOWN_WAIT, so its token may stay in Consul");
        }
        allTokens().forEach(WorkloadTokens::endUnsaved);
    }

    private synchronized List<WorkloadTokens> allTokens() {
        return identities.values().stream().map(identity -> identity.tokens).toList();
    }

    public IdentityEdits edits() {
        return edits;
    }

    /** @param spec the one whose identity is in force */
    public synchronized Access accessOf(ConsulWorkload workload, WorkloadSpec spec) {
        WorkloadKey key = WorkloadKey.of(workload);
        Identity known = identities.get(key);
        if (workload.isMarkedForDeletion()) {
            Optional.ofNullable(known).ifPresent(Identity::beginLeaving);
            return known == null ? Access.OPERATOR : known.access();
        }
        Optional<Access> refused = settings.rule().refusalOf(spec).map(Access.Withheld::new);
        Optional<TokenGoal> goal = settings.goalOf(spec);
        if (goal.isEmpty()) {
            retire(key);
            return refused.orElse(Access.OPERATOR);
        }
        if (refused.isPresent()) {
            return refused.get();
        }
        if (unread.isPresent()) {
            awaitingSecrets.add(key);
            return new Access.Withheld(unread.get());
        }
        Identity identity = identityOf(key);
        identity.want(goal.get());
        return identity.access();
    }

    /** Logs out a workload of which the catalog lists nothing. Empty once that is done. */
    public synchronized Optional<Problem> release(ConsulWorkload workload) {
        WorkloadKey key = WorkloadKey.of(workload);
        if (unread.isPresent()
                && settings.goalOf(workload.getSpec()).isPresent()
                && settings.authMethod().isPresent()) {
            awaitingSecrets.add(key);
            return unread;
        }
        Identity known = identities.get(key);
        if (known == null) {
            return Optional.empty();
        }
        known.want(TokenGoal.of(TokenGoal.Kind.END));
        return known.isSpent() ? Optional.empty() : known.unfinished().or(() -> Optional.of(LOGGING_OUT));
    }

    /** Ends each token of the workload once no entry needs it. */
    public synchronized void retire(WorkloadKey key) {
        Optional.ofNullable(identities.get(key)).ifPresent(known -> known.want(TokenGoal.of(TokenGoal.Kind.RETIRE)));
    }

    /** Those that have saved tokens, and have not been heard of since this replica began to lead. */
    public synchronized Set<WorkloadKey> unclaimed() {
        return Set.copyOf(Maps.filterValues(identities, Identity::isUnclaimed).keySet());
    }

    /** For workloads that the API server says are gone. One that has appeared meanwhile is left alone. */
    public synchronized void retireUnclaimed(Set<WorkloadKey> keys) {
        Sets.intersection(unclaimed(), keys).forEach(this::retire);
    }

    private Identity identityOf(WorkloadKey key) {
        return identities.computeIfAbsent(key, newIdentity);
    }

    private synchronized int countTokens() {
        return identities.values().stream()
                .mapToInt(identity -> identity.tokens.size())
                .sum();
    }

    private Optional<Duration> readSecrets() {
        try {
            forgetSpent();
            take(secrets.list());
            nextListing.restart(settings.interval());
        } catch (KubernetesClientException failure) {
            Problem problem = secrets.failure("list", failure).problem();
            if (Backoff.isWorthLogging(nextListing.backOff())) {
                LOG.warn("{}", problem.message());
            }
            failToTake(problem);
        }
        return Optional.of(nextListing.remaining());
    }

    private synchronized void forgetSpent() {
        identities.values().removeIf(Identity::isSpent);
    }

    private synchronized void take(List<Login> saved) {
        if (unread.isPresent()) {
            saved.forEach(login -> identityOf(login.workload()).adopt(login));
            unread = Optional.empty();
            Sets.union(awaitingSecrets, identities.keySet()).forEach(wake);
            awaitingSecrets.clear();
        } else {
            Set<Token> tokens = saved.stream().map(Login::token).collect(toSet());
            identities.values().forEach(identity -> identity.compareWith(tokens));
            adoptLatecomers(saved);
        }
    }

    /**
     * A leader that was paused in a login saves its token after its successor's first listing. It takes two listings to
     * be sure of such a one, since a listing may be older than a logout.
     */
    private void adoptLatecomers(List<Login> saved) {
        Set<Token> unknownBefore = unknown;
        unknown = new HashSet<>();
        for (Login login : saved) {
            Identity known = identities.get(login.workload());
            if (known != null && known.mayHold(login.token())) {
                continue;
            }
            if (unknownBefore.contains(login.token())) {
                identityOf(login.workload()).adopt(login);
                wake.accept(login.workload());
            } else {
                unknown.add(login.token());
            }
        }
    }

    private synchronized void failToTake(Problem problem) {
        unread = unread.map(earlier -> problem);
        awaitingSecrets.forEach(wake);
    }
}
