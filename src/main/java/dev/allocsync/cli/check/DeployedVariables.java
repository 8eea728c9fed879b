package dev.allocsync.cli.check;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Strings;
import dev.allocsync.cli.kubernetes.OperatorDeployment;
import dev.allocsync.cli.kubernetes.Operators;
import dev.allocsync.cli.settings.Setting;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.EnvVarSource;
import io.fabric8.kubernetes.api.model.KeyToPath;
import io.fabric8.kubernetes.api.model.SecretKeySelector;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The operator's variables as its Deployment gives them, with the values and files that come from Secrets. A path names
 * a file of the Pod, so it is never opened here.
 */
final class DeployedVariables {
    static final String TOKEN = "CONSUL_HTTP_TOKEN";
    static final String TOKEN_FILE = "CONSUL_HTTP_TOKEN_FILE";
    private static final Set<String> TLS_FILES = Set.of("CONSUL_CACERT", "CONSUL_CLIENT_CERT", "CONSUL_CLIENT_KEY");

    /** To another variable, which Kubernetes fills in unless the dollar sign is doubled. A spec's variables have a dot. */
    private static final Pattern REFERENCE = Pattern.compile("\\$\\([\\w-]+\\)");

    private final KubernetesClient client;
    private final OperatorDeployment deployment;
    private final Map<String, String> values = new HashMap<>();
    private final Set<String> unknown = new TreeSet<>();
    private final List<String> missing = new ArrayList<>();

    DeployedVariables(KubernetesClient client, OperatorDeployment deployment) throws IOException {
        this.client = client;
        this.deployment = deployment;
        for (EnvVar variable : deployment.container().getEnv()) {
            String name = variable.getName();
            if (name.startsWith("ALLOCSYNC_") || name.startsWith("CONSUL_")) {
                take(name, valueOf(variable));
            }
        }
        values.putIfAbsent(Setting.HOME_NAMESPACE.variable(), deployment.namespace());
    }

    /** A token's file is given as the token itself. */
    Map<String, String> values() {
        return values;
    }

    /** The names of those that only the Pod knows, or that are in a Secret which the user may not read. */
    Set<String> unknown() {
        return unknown;
    }

    /** What the Pod needs of Secrets, and cannot get. */
    List<String> missing() {
        return missing;
    }

    private void take(String name, Optional<String> given) throws IOException {
        boolean isFile = name.equals(TOKEN_FILE) || TLS_FILES.contains(name);
        Optional<String> value = isFile ? given.flatMap(this::mounted) : given;
        if (value.isEmpty()) {
            unknown.add(name);
        } else if (TLS_FILES.contains(name)) {
            // Only its owner may read it.
            Path copy = Files.createTempFile("allocsync-check", ".pem");
            copy.toFile().deleteOnExit();
            values.put(name, Files.writeString(copy, value.get()).toString());
        } else if (isFile) {
            values.put(TOKEN, value.get());
        } else {
            values.putIfAbsent(name, value.get());
        }
    }

    private Optional<String> valueOf(EnvVar variable) {
        EnvVarSource source = variable.getValueFrom();
        if (source == null) {
            return Optional.of(Strings.nullToEmpty(variable.getValue()))
                    .filter(value -> !REFERENCE.matcher(value.replace("$$", "")).find())
                    .map(value -> value.replace("$$", "$"));
        }
        if (source.getSecretKeyRef() != null) {
            return secret(
                    source.getSecretKeyRef().getName(), source.getSecretKeyRef().getKey());
        }
        return source.getFieldRef() != null
                        && source.getFieldRef().getFieldPath().equals("metadata.namespace")
                ? Optional.of(deployment.namespace())
                : Optional.empty();
    }

    private Optional<String> mounted(String path) {
        return deployment.container().getVolumeMounts().stream()
                .filter(mount -> path.startsWith(mount.getMountPath() + "/"))
                .flatMap(mount -> deployment.pod().getVolumes().stream()
                        .filter(volume -> volume.getName().equals(mount.getName()))
                        .flatMap(volume -> keysIn(
                                volume, path.substring(mount.getMountPath().length() + 1))))
                .findFirst()
                .flatMap(key -> secret(key.getName(), key.getKey()));
    }

    private static Stream<SecretKeySelector> keysIn(Volume volume, String file) {
        if (volume.getSecret() != null) {
            return keysIn(volume.getSecret().getSecretName(), volume.getSecret().getItems(), file);
        }
        return Stream.ofNullable(volume.getProjected())
                .flatMap(projected -> projected.getSources().stream())
                .flatMap(source -> Stream.ofNullable(source.getSecret()))
                .filter(secret -> !secret.getItems().isEmpty())
                .flatMap(secret -> keysIn(secret.getName(), secret.getItems(), file));
    }

    private static Stream<SecretKeySelector> keysIn(String secret, List<KeyToPath> items, String file) {
        return (items.isEmpty()
                        ? Stream.of(file)
                        : items.stream()
                                .filter(item -> item.getPath().equals(file))
                                .map(KeyToPath::getKey))
                .map(key -> new SecretKeySelector(key, secret, false));
    }

    private Optional<String> secret(String name, String key) {
        Optional<Optional<String>> found = Operators.ifAllowed(() -> Optional.ofNullable(client.secrets()
                        .inNamespace(deployment.namespace())
                        .withName(name)
                        .get())
                .map(secret -> secret.getData().get(key)));
        if (found.filter(Optional::isEmpty).isPresent()) {
            missing.add("the Secret " + deployment.namespace() + "/" + name + " with the key " + Text.quote(key));
        }
        return found.flatMap(encoded -> encoded)
                .map(encoded -> new String(Base64.getDecoder().decode(encoded), UTF_8));
    }
}
