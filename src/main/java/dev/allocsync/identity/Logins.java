package dev.allocsync.identity;

import com.google.common.base.Splitter;
import com.google.common.base.Stopwatch;
import dev.allocsync.consul.Acl;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.LateAnswers;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.threads.Daemons;
import io.fabric8.kubernetes.api.model.ServiceAccount;
import io.fabric8.kubernetes.api.model.authentication.TokenRequestBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Turns a ServiceAccount that consents into a Consul token. */
final class Logins {
    private static final String CONSENT = "identity";
    private static final String REMEDY = "list the namespace in the chart's identity.namespaces";
    /** The shortest that Kubernetes allows. It is used once, at once. */
    private static final long BEARER_SECONDS = 600;

    /** Logins have threads of their own, so that slow ones hold up no check and no logout. */
    final ExecutorService threads = Daemons.pool("login", 8);

    private final IdentitySettings settings;
    private final KubernetesClient kubernetes;
    private final Acl acl;
    private final LateAnswers lateAnswers;
    private final Counter succeeded;
    private final Counter denied;
    private final Counter refused;
    private final Counter unavailable;

    Logins(IdentitySettings settings, KubernetesClient kubernetes, ConsulClient consul, MeterRegistry meters) {
        this.settings = settings;
        this.kubernetes = kubernetes;
        acl = new Acl(consul);
        lateAnswers = consul.lateAnswers();
        succeeded = counter("ok", meters);
        denied = counter("denied", meters);
        refused = counter("refused", meters);
        unavailable = counter("unavailable", meters);
    }

    /**
     * Why the ServiceAccount may not be used.
     *
     * @throws IdentityFailure if Kubernetes does not say
     */
    Optional<Problem> refusal(String namespace, String account) throws IdentityFailure {
        ServiceAccount found;
        try {
            found = kubernetes
                    .serviceAccounts()
                    .inNamespace(namespace)
                    .withName(account)
                    .get();
        } catch (KubernetesClientException failure) {
            IdentityFailure failed = IdentityFailure.of("read ServiceAccounts in " + namespace, failure, REMEDY);
            if (failure.getCode() == 403) {
                // An answer, not an outage: the namespace has left identity.namespaces.
                return Optional.of(failed.problem());
            }
            throw failed;
        }
        String subject = "identity.serviceAccountName: the ServiceAccount " + Text.quote(account)
                + (settings.defaultAccount().equals(Optional.of(account)) ? ", the install's default," : "");
        if (found == null) {
            return Optional.of(new Problem(Reason.SERVICE_ACCOUNT_NOT_FOUND, subject + " does not exist; create it"));
        }
        String allowed = found.getMetadata().getAnnotations().getOrDefault(Feature.CONSENT, "");
        return Splitter.on(',').trimResults().splitToList(allowed).contains(CONSENT)
                ? Optional.empty()
                : Optional.of(new Problem(
                        Reason.CONSENT_MISSING,
                        subject + " has not consented; annotate it with " + Feature.CONSENT + ": " + CONSENT));
    }

    /** @param onLate gets the token of a login that has timed out, if Consul still answers */
    Login logIn(WorkloadKey workload, String account, Consumer<Login> onLate) throws IdentityFailure {
        // Asked again, since the login may have waited long for its turn.
        Optional<Problem> refusal = refusal(workload.namespace(), account);
        if (refusal.isPresent()) {
            throw new IdentityFailure(refusal.get().reason(), refusal.get().message());
        }
        String method = settings.authMethod().orElseThrow();
        Token bearer = bearerOf(workload.namespace(), account);
        Map<String, String> meta = Map.of(Marks.CLUSTER, settings.clusterId(), Marks.WORKLOAD, workload.toString());
        try {
            Login login = lateAnswers.send(
                    () -> Login.of(
                            workload,
                            account,
                            acl.qualified(method),
                            acl.login("ALLOCSYNC_AUTH_METHOD", method, bearer, meta)),
                    onLate);
            succeeded.increment();
            return login;
        } catch (ConsulFailure failure) {
            (failure.isOutage() ? unavailable : failure.kind() == ConsulFailure.Kind.DENIED ? denied : refused)
                    .increment();
            throw IdentityFailure.of("log in as " + Text.quote(account), failure);
        }
    }

    /** Waits for the logins under way, and then for late answers. False if the time ran out. */
    boolean awaitEnd(Duration wait) throws InterruptedException {
        Stopwatch waiting = Stopwatch.createStarted();
        return threads.awaitTermination(wait.toMillis(), TimeUnit.MILLISECONDS)
                && lateAnswers.await(wait.minus(waiting.elapsed()));
    }

    void verify(Login login) throws ConsulFailure {
        acl.verify(login.token());
    }

    /** A kubernetes auth method has only the default audience reviewed, while a jwt one may be bound to any. */
    private Token bearerOf(String namespace, String account) throws IdentityFailure {
        try {
            String jwt = kubernetes
                    .serviceAccounts()
                    .inNamespace(namespace)
                    .withName(account)
                    .tokenRequest(new TokenRequestBuilder()
                            .withNewSpec()
                            .withExpirationSeconds(BEARER_SECONDS)
                            .withAudiences(settings.audience().stream().toList())
                            .endSpec()
                            .build())
                    .getStatus()
                    .getToken();
            return Token.parse("the ServiceAccount's token", jwt);
        } catch (KubernetesClientException failure) {
            throw IdentityFailure.of("request tokens in " + namespace, failure, REMEDY);
        }
    }

    private static Counter counter(String outcome, MeterRegistry meters) {
        return Counter.builder("allocsync.logins")
                .description("Logins to Consul for workloads' identities")
                .tag("outcome", outcome)
                .register(meters);
    }
}
