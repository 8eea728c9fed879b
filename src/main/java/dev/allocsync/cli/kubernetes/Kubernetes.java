package dev.allocsync.cli.kubernetes;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.RequestConfigBuilder;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** Connects to the cluster of {@code KUBECONFIG}, else to the one that the process runs in. */
public final class Kubernetes {
    private Kubernetes() {}

    public static KubernetesClient connect() {
        String files = Strings.nullToEmpty(System.getenv("KUBECONFIG"));
        if (!files.isEmpty()
                && Splitter.on(File.pathSeparator)
                        .splitToStream(files)
                        .noneMatch(file -> Files.isRegularFile(Path.of(file)))) {
            throw new BadSetting("KUBECONFIG: " + Text.quote(files) + " is not a file");
        }
        try {
            return new KubernetesClientBuilder()
                    .withConfig(new ConfigBuilder()
                            .withUserAgent("allocsync")
                            .withRequestRetryBackoffLimit(1)
                            .withWatchReconnectInterval(250)
                            .build())
                    .withKubernetesSerialization(serialization())
                    .withHttpClientFactory(new WatchTimeoutFactory())
                    .build();
        } catch (RuntimeException unusable) {
            // A parser's message would quote the file, credentials and all.
            throw new BadSetting("KUBECONFIG: the file is not a usable kubeconfig; try it with kubectl");
        }
    }

    /** The same connections, for requests that must not be repeated unasked. */
    public static KubernetesClient withoutRetries(KubernetesClient client) {
        return client.newClient(
                        new RequestConfigBuilder(client.getConfiguration().getRequestConfig())
                                .withRequestRetryBackoffLimit(0)
                                .build())
                .adapt(KubernetesClient.class);
    }

    /**
     * It does not load every kind that Fabric8 knows, which saves memory. It must know {@code Status}, since a watch
     * that does not understand "410 Gone" asks for the same old version for ever.
     */
    static KubernetesSerialization serialization() {
        ObjectMapper mapper = new ObjectMapper();
        // They are most of a resource's bytes, and nothing here reads them.
        mapper.configOverride(ObjectMeta.class)
                .setIgnorals(JsonIgnoreProperties.Value.forIgnoredProperties("managedFields"));
        KubernetesSerialization serialization = new KubernetesSerialization(mapper, false);
        serialization.registerKubernetesResource("v1", "Status", Status.class);
        return serialization;
    }

    /** Where the Lease and the token Secrets are. */
    public static String homeOf(KubernetesClient client, Optional<String> configured) {
        return configured.orElse(requireNonNullElse(client.getNamespace(), "default"));
    }

    /** The default cluster id. */
    public static String clusterIdOf(KubernetesClient client) {
        return client.namespaces()
                .withName("kube-system")
                .require()
                .getMetadata()
                .getUid()
                .replace("-", "")
                .substring(0, 12);
    }
}
