package dev.allocsync.controller.reconcile;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.model.WorkloadKey;
import io.javaoperatorsdk.operator.processing.event.Event;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import io.javaoperatorsdk.operator.processing.event.source.AbstractEventSource;
import java.util.Set;

/** Has a workload reconciled for a cause outside its resource: a Pod's change, or news from Consul. */
public final class Wakeups extends AbstractEventSource<Void, ConsulWorkload> {
    public Wakeups() {
        super(Void.class, "wakeups");
    }

    public void wake(WorkloadKey key) {
        if (isRunning()) {
            getEventHandler().handleEvent(new Event(new ResourceID(key.name(), key.namespace())));
        }
    }

    @Override
    public Set<Void> getSecondaryResources(ConsulWorkload workload) {
        return Set.of();
    }
}
