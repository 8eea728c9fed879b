package dev.allocsync.controller.annotations;

import dev.allocsync.api.ServiceRef;
import java.util.Set;

/**
 * The options of consul-k8s's catalog sync, which decide which Services are registered, under what names and at which
 * addresses. Each is described at its setting.
 */
public record SyncOptions(
        String prefix,
        boolean namespaceSuffix,
        boolean byDefault,
        String tag,
        Set<String> denyNamespaces,
        boolean clusterIp,
        ServiceRef.NodeAddress nodeAddress,
        boolean loadBalancerEndpoints,
        boolean ingress,
        boolean ingressAddresses) {

    public static final SyncOptions DEFAULT = new SyncOptions(
            "", false, false, "k8s", Set.of(), true, ServiceRef.NodeAddress.EXTERNAL_FIRST, false, false, false);
}
