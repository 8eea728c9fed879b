package dev.allocsync.controller.election;

import dev.allocsync.model.Text;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import org.slf4j.LoggerFactory;

/**
 * An install that turns election off leaves its Lease behind, which would look as if its leader had died. A note says
 * otherwise. It names the Lease's last renewal, so the next one voids it.
 */
public final class UnusedLease {
    private static final String UNUSED_AFTER = "allocsync.dev/unused-after";

    private UnusedLease() {}

    public static void mark(KubernetesClient client, String namespace, String clusterId) {
        try {
            Lease lease = client.leases()
                    .inNamespace(namespace)
                    .withName(Election.nameOf(clusterId))
                    .get();
            if (lease != null && !isMarked(lease)) {
                lease.getMetadata().getAnnotations().put(UNUSED_AFTER, renewalOf(lease));
                client.resource(lease).update();
            }
        } catch (KubernetesClientException failure) {
            // Without election the operator needs no right to Leases.
            LoggerFactory.getLogger(UnusedLease.class)
                    .debug("Cannot mark the Lease as unused: {}", Text.causeOf(failure));
        }
    }

    public static boolean isMarked(Lease lease) {
        return renewalOf(lease).equals(lease.getMetadata().getAnnotations().get(UNUSED_AFTER));
    }

    private static String renewalOf(Lease lease) {
        return lease.getSpec() == null || lease.getSpec().getRenewTime() == null
                ? ""
                : lease.getSpec().getRenewTime().toInstant().toString();
    }
}
