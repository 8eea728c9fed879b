package dev.allocsync.source;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.Listener;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.ListenerStatus;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.ParentReference;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Further listeners of a Gateway, from Gateway API 1.5. Fabric8 has no class for it, so this has what is read. */
@Group("gateway.networking.k8s.io")
@Version("v1")
public final class ListenerSet extends CustomResource<ListenerSet.Spec, ListenerSet.Status> implements Namespaced {
    private static final long serialVersionUID = 1;

    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Spec(ParentReference parentRef, List<Listener> listeners) {}

    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Status(
            @Nullable List<Condition> conditions, @Nullable List<ListenerStatus> listeners) {}

    @Override
    protected Status initStatus() {
        return new Status(null, null);
    }
}
