package dev.allocsync.controller.restart;

import static java.util.Objects.requireNonNull;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.consul.CheckStatuses;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.controller.Events;
import dev.allocsync.controller.Refusals;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Install;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Reading;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.api.model.DeleteOptionsBuilder;
import io.fabric8.kubernetes.api.model.policy.v1.EvictionBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Carries out one restart: asks Consul again, evicts the Pod if it may, and tells of it. */
public final class Evictions {
    private static final Logger LOG = LoggerFactory.getLogger(Evictions.class);

    private final KubernetesClient client;
    private final CheckStatuses statuses;
    private final boolean enabled;
    private final Events events;
    private final BooleanSupplier mayWrite;
    private final Counter restarts;

    enum Outcome {
        DONE,
        /** Consul does not confirm the illness now. */
        UNCONFIRMED,
        REFUSED
    }

    /** @param client must not retry, or a Pod could be evicted long after Consul was asked */
    public Evictions(
            KubernetesClient client,
            CheckStatuses statuses,
            Install install,
            Events events,
            BooleanSupplier mayWrite,
            MeterRegistry meters) {
        this.client = client;
        this.statuses = statuses;
        this.enabled = install.features().contains(Feature.RESTART);
        this.events = events;
        this.mayWrite = mayWrite;
        restarts = Counter.builder("allocsync.restarts")
                .description("Times that checkRestart fired")
                .register(meters);
    }

    /** Why the allocation is only reported; empty if it is a Pod to evict. */
    Optional<String> exemption(Allocation allocation) {
        if (!(allocation.origin() instanceof Origin.Pod pod)) {
            return Optional.of("it is no selected Pod, so restart it yourself");
        }
        if (!enabled) {
            return Optional.of("to have it evicted, add restart to ALLOCSYNC_FEATURES");
        }
        if (!pod.consents().contains(Feature.RESTART)) {
            return Optional.of("to have it evicted, annotate it with " + Feature.CONSENT + ": restart");
        }
        return pod.replaceable()
                ? Optional.empty()
                : Optional.of("it is not evicted, since no controller would replace it");
    }

    /**
     * @param stillDue asked after Consul has answered, which may take long
     * @param tellRefusal whether a refusal would be news
     */
    Outcome restart(ConsulWorkload workload, Reading reading, BooleanSupplier stillDue, boolean tellRefusal) {
        if (!isConfirmed(reading) || !stillDue.getAsBoolean() || !mayWrite.getAsBoolean()) {
            return Outcome.UNCONFIRMED;
        }
        String illness = "check " + Text.quote(reading.check().name()) + " of " + reading.service() + " on "
                + Text.quote(reading.allocation().name()) + " stays "
                + requireNonNull(reading.status()).word() + "; ";
        Optional<String> exemption = exemption(reading.allocation());
        Optional<String> refusal = exemption.isPresent()
                ? Optional.empty()
                : evict(workload.getMetadata().getNamespace(), reading.allocation());
        if (refusal.isPresent()) {
            if (tellRefusal) {
                tell(workload, "EvictionRefused", illness + "the Pod cannot be evicted yet: " + refusal.get());
            }
            return Outcome.REFUSED;
        }
        restarts.increment();
        tell(workload, "CheckRestart", illness + exemption.orElse("evicted the Pod"));
        return Outcome.DONE;
    }

    private boolean isConfirmed(Reading reading) {
        try {
            return statuses.of(reading.service(), reading.check().id())
                    .filter(reading::countsAsIll)
                    .isPresent();
        } catch (ConsulFailure failure) {
            LOG.debug("No restart while Consul's answer is unknown: {}", failure.getMessage());
            return false;
        }
    }

    /** Returns why it was refused, if it was. */
    private Optional<String> evict(String namespace, Allocation allocation) {
        var eviction = new EvictionBuilder()
                .withNewMetadata()
                .withNamespace(namespace)
                .withName(allocation.name())
                .endMetadata()
                .withDeleteOptions(new DeleteOptionsBuilder()
                        .withNewPreconditions(null, ((Origin.Pod) allocation.origin()).uid())
                        .build())
                .build();
        try {
            return client.pods()
                            .inNamespace(namespace)
                            .withName(allocation.name())
                            .evict(eviction)
                    ? Optional.empty()
                    : Optional.of("a disruption budget does not allow it");
        } catch (KubernetesClientException failure) {
            return Optional.of(Refusals.causeOf(failure));
        }
    }

    private void tell(ConsulWorkload workload, String reason, String message) {
        LOG.warn("{}: {}", reason, message);
        events.warning(workload, reason, message);
    }
}
