package dev.allocsync.controller.reconcile;

import dev.allocsync.api.ConsulWorkload;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.net.HttpURLConnection;
import java.util.List;
import java.util.stream.Stream;

/**
 * Puts the finalizer on and takes it off, with a patch that holds nothing else. The SDK's own ways are unsafe: its
 * server-side apply brings a just-deleted resource back, and its retry after a conflict repeats the user's edit.
 */
public final class Finalizer {
    private final KubernetesClient client;

    private record Patch(Metadata metadata) {}

    private record Metadata(String resourceVersion, List<String> finalizers) {}

    public Finalizer(KubernetesClient client) {
        this.client = client;
    }

    /** False if the resource has changed or gone meanwhile, of which an event will tell. */
    boolean putOn(ConsulWorkload workload) {
        return set(workload, Stream.concat(workload.getFinalizers().stream(), Stream.of(ConsulWorkload.FINALIZER)));
    }

    void takeOff(ConsulWorkload workload) {
        set(workload, workload.getFinalizers().stream().filter(name -> !name.equals(ConsulWorkload.FINALIZER)));
    }

    private boolean set(ConsulWorkload workload, Stream<String> finalizers) {
        Patch patch = new Patch(new Metadata(workload.getMetadata().getResourceVersion(), finalizers.toList()));
        try {
            client.resource(workload)
                    .patch(
                            PatchContext.of(PatchType.JSON_MERGE),
                            client.getKubernetesSerialization().asJson(patch));
            return true;
        } catch (KubernetesClientException failure) {
            if (failure.getCode() == HttpURLConnection.HTTP_CONFLICT
                    || failure.getCode() == HttpURLConnection.HTTP_NOT_FOUND) {
                return false;
            }
            throw failure;
        }
    }
}
