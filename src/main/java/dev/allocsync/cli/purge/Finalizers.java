package dev.allocsync.cli.purge;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.source.Namespaces;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.net.HttpURLConnection;
import java.util.List;
import java.util.function.Supplier;

/** Finds workloads, and takes our finalizer off them. It connects to Kubernetes only if it is used. */
public final class Finalizers {
    private final Supplier<KubernetesClient> client;

    public Finalizers(Supplier<KubernetesClient> client) {
        this.client = client;
    }

    List<ConsulWorkload> workloadsIn(Namespaces namespaces, Selection.Extent extent) {
        try {
            return namespaces.scopesOf(client.get().resources(ConsulWorkload.class)).stream()
                    .flatMap(scope -> scope.list().getItems().stream())
                    .toList();
        } catch (KubernetesClientException failure) {
            if (failure.getCode() == HttpURLConnection.HTTP_NOT_FOUND) {
                if (extent == Selection.Extent.ORPHANS) {
                    // More likely the wrong cluster, in which every instance would pass for an orphan.
                    throw new KubernetesClientException("the CRD consulworkloads.allocsync.dev is not installed at "
                            + client.get().getMasterUrl());
                }
                // The CRD is gone, and every workload with it.
                return List.of();
            }
            throw failure;
        }
    }

    /** The patch tests the item that it removes, so it can take no finalizer of someone else's. */
    void release(ConsulWorkload workload) {
        String path = "/metadata/finalizers/" + workload.getFinalizers().indexOf(ConsulWorkload.FINALIZER);
        String patch = """
                [{"op": "test", "path": "%s", "value": "%s"}, {"op": "remove", "path": "%s"}]
                """.formatted(path, ConsulWorkload.FINALIZER, path);
        try {
            client.get().resource(workload).patch(PatchContext.of(PatchType.JSON), patch);
        } catch (KubernetesClientException failure) {
            if (failure.getCode() != HttpURLConnection.HTTP_NOT_FOUND) {
                throw failure;
            }
        }
    }
}
