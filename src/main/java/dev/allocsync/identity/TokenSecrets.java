package dev.allocsync.identity;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.allocsync.consul.Token;
import dev.allocsync.model.WorkloadKey;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Keeps each token in a Secret of its own, in the operator's namespace, where no workload's owner can read it. */
public final class TokenSecrets {
    private static final String LABEL = "allocsync.dev/token";
    private static final String TYPE = "allocsync.dev/consul-token";
    private static final String CLUSTER = "allocsync.dev/cluster";
    private static final String WORKLOAD = "allocsync.dev/workload";
    private static final String ACCOUNT = "allocsync.dev/service-account";
    private static final String METHOD = "allocsync.dev/auth-method";
    private static final String ISSUED = "allocsync.dev/issued-at";
    private static final String RENEW = "allocsync.dev/renew-at";

    private final KubernetesClient client;
    private final String namespace;
    private final String clusterId;

    public TokenSecrets(KubernetesClient client, String namespace, String clusterId) {
        this.client = client;
        this.namespace = namespace;
        this.clusterId = clusterId;
    }

    /** Those of the workloads. */
    public List<Login> list() {
        return all().stream()
                .filter(login -> !login.workload().equals(OperatorLogin.KEY))
                .toList();
    }

    public List<Login> listOperators() {
        return all().stream()
                .filter(login -> login.workload().equals(OperatorLogin.KEY))
                .toList();
    }

    /** Leaves out those of other installs, and any that an edit has made unreadable. */
    public List<Login> all() {
        return client.secrets().inNamespace(namespace).withLabel(LABEL).list().getItems().stream()
                .filter(secret ->
                        clusterId.equals(secret.getMetadata().getAnnotations().get(CLUSTER)))
                .flatMap(secret -> loginIn(secret).stream())
                .toList();
    }

    /** Succeeds if it is there already. */
    void save(Login login) {
        Map<String, String> annotations = new HashMap<>(Map.of(
                CLUSTER, clusterId,
                WORKLOAD, login.workload().toString(),
                ACCOUNT, login.account(),
                METHOD, login.method(),
                ISSUED, login.issuedAt().toString()));
        login.renewAt().ifPresent(time -> annotations.put(RENEW, time.toString()));
        Base64.Encoder base64 = Base64.getEncoder();
        Secret secret = new SecretBuilder()
                .withNewMetadata()
                .withNamespace(namespace)
                .withName(nameOf(login))
                .addToLabels(LABEL, "true")
                .withAnnotations(annotations)
                .endMetadata()
                .withType(TYPE)
                .withImmutable(true)
                .addToData("token", base64.encodeToString(login.token().toStored()))
                .addToData("accessor", base64.encodeToString(login.accessor().getBytes(UTF_8)))
                .build();
        try {
            client.resource(secret).create();
        } catch (KubernetesClientException failure) {
            if (failure.getCode() != 409) {
                throw failure;
            }
        }
    }

    public void delete(Login login) {
        client.secrets().inNamespace(namespace).withName(nameOf(login)).delete();
    }

    IdentityFailure failure(String verb, KubernetesClientException failure) {
        return IdentityFailure.of(
                verb + " Secrets in " + namespace, failure, "grant that right, or mend ALLOCSYNC_HOME_NAMESPACE");
    }

    private static String nameOf(Login login) {
        return "allocsync-token-" + login.token().mark();
    }

    private static Optional<Login> loginIn(Secret secret) {
        Map<String, String> notes = secret.getMetadata().getAnnotations();
        String accessor = text(secret, "accessor");
        WorkloadKey workload = WorkloadKey.parse(notes.getOrDefault(WORKLOAD, ""));
        String account = notes.getOrDefault(ACCOUNT, "");
        return Token.ofWorkload(text(secret, "token"), accessor)
                .map(token -> new Login(
                        workload,
                        account,
                        notes.getOrDefault(METHOD, ""),
                        token.heldBy(workload.namespace(), account),
                        accessor,
                        time(notes.getOrDefault(ISSUED, "")).orElse(Instant.EPOCH),
                        time(notes.getOrDefault(RENEW, ""))))
                .filter(login -> nameOf(login).equals(secret.getMetadata().getName()));
    }

    private static String text(Secret secret, String key) {
        return new String(Base64.getDecoder().decode(secret.getData().getOrDefault(key, "")), UTF_8);
    }

    private static Optional<Instant> time(String text) {
        try {
            return Optional.of(Instant.parse(text));
        } catch (DateTimeParseException absent) {
            return Optional.empty();
        }
    }
}
