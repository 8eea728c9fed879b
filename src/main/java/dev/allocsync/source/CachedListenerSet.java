package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.gatewayapi.v1.ParentReference;
import java.util.List;

/**
 * What is kept of a ListenerSet.
 *
 * @param listeners as in {@link CachedGateway}; none if its Gateway has refused it
 */
record CachedListenerSet(String name, String gatewayNamespace, String gateway, List<CachedGateway.Listener> listeners) {

    static CachedListenerSet of(ListenerSet set) {
        ParentReference parent = set.getSpec().parentRef();
        ListenerSet.Status status = set.getStatus();
        return new CachedListenerSet(
                set.getMetadata().getName(),
                requireNonNullElse(parent.getNamespace(), set.getMetadata().getNamespace()),
                parent.getName(),
                Verdicts.refusalIn(requireNonNullElse(status.conditions(), List.of()), set)
                                .isPresent()
                        ? List.of()
                        : CachedGateway.listenersOf(
                                set, set.getSpec().listeners(), requireNonNullElse(status.listeners(), List.of())));
    }
}
