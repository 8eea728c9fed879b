package dev.allocsync.cli.kubernetes;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.model.Text;
import dev.allocsync.source.ApiJson;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.RequestConfigBuilder;
import java.io.File;
import java.util.Optional;
import okhttp3.HttpUrl;
import org.jspecify.annotations.Nullable;

/** Connects to the cluster of {@code KUBECONFIG}, else to the one that the process runs in. */
public final class Kubernetes {
    private Kubernetes() {}

    public static KubernetesClient connect() {
        return connect(null, null);
    }

    /** Takes kubectl's {@code --kubeconfig} and {@code --context}, each null if it was not given. */
    public static KubernetesClient connect(@Nullable String kubeconfig, @Nullable String context) {
        String source = kubeconfig == null ? "KUBECONFIG" : "--kubeconfig";
        String files = Strings.nullToEmpty(kubeconfig == null ? System.getenv("KUBECONFIG") : kubeconfig);
        if (!files.isEmpty()
                && Splitter.on(File.pathSeparator).splitToStream(files).noneMatch(file -> new File(file).isFile())) {
            throw new BadSetting(source + ": " + Text.quote(files) + " is not a file");
        }
        if (!Strings.isNullOrEmpty(kubeconfig)) {
            // Fabric8 prefers it to the variable.
            System.setProperty(Config.KUBERNETES_KUBECONFIG_FILE, kubeconfig);
        }
        KubernetesClient client = open(source, Strings.emptyToNull(context));
        // Fabric8 would go on with the current context, which may be another cluster.
        if (!Strings.isNullOrEmpty(context)
                && client.getConfiguration().getContexts().stream().noneMatch(one -> context.equals(one.getName()))) {
            throw new BadSetting("--context: the kubeconfig has no context " + Text.quote(context));
        }
        return client;
    }

    private static KubernetesClient open(String source, @Nullable String context) {
        try {
            // A builder would mix in the credentials of the current context.
            Config config = Config.autoConfigure(context);
            // Else a bad address would fail each request with an exception that nothing expects.
            var unused = HttpUrl.get(config.getMasterUrl());
            config.setUserAgent("allocsync");
            config.setRequestRetryBackoffLimit(1);
            // It would bound the whole of a long list. The connections have timeouts of their own.
            config.setRequestTimeout(0);
            config.setWatchReconnectInterval(250);
            return new KubernetesClientBuilder()
                    .withConfig(config)
                    .withKubernetesSerialization(ApiJson.SERIALIZATION)
                    .withHttpClientFactory(new ForbiddenWatches(new ApiConnections()))
                    .build();
        } catch (RuntimeException unusable) {
            // A parser's message would quote the file, credentials and all.
            throw new BadSetting(source + ": the file is not a usable kubeconfig; try it with kubectl");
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

    /** Where the Lease and the token Secrets are. */
    public static String homeOf(KubernetesClient client, Optional<String> configured) {
        return configured.orElse(requireNonNullElse(client.getNamespace(), "default"));
    }

    /** The default cluster id. */
    public static String clusterIdOf(KubernetesClient client) {
        // Unlike require(), get() fails with the exception that callers expect.
        return Optional.ofNullable(client.namespaces().withName("kube-system").get())
                .orElseThrow(() -> new KubernetesClientException("the cluster has no namespace kube-system"))
                .getMetadata()
                .getUid()
                .replace("-", "")
                .substring(0, 12);
    }
}
