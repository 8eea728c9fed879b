package dev.allocsync.cli.purge;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Strings;
import dev.allocsync.cli.kubernetes.Kubernetes;
import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.cli.settings.Mode;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Instant;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Keeps the flags of purge, which name an old install, from naming the one in use. */
final class LiveInstall {
    private LiveInstall() {}

    /** @throws BadSetting if the mode and the id are today's */
    static void refuse(
            Mode mode, String id, boolean idIsFlag, Optional<String> home, Supplier<KubernetesClient> kubernetes) {
        if (!mode.name().equalsIgnoreCase(variable("ALLOCSYNC_MODE").orElse(Mode.CATALOG.name()))) {
            return;
        }
        Optional<String> todaysId = variable("ALLOCSYNC_CLUSTER_ID");
        if (!idIsFlag
                || todaysId.map(id::equals)
                        .orElseGet(() -> isKnownThat(() -> id.equals(Kubernetes.clusterIdOf(kubernetes.get()))))) {
            throw new BadSetting("--mode and --cluster-id are for an old install, but name today's install."
                    + " To purge that, give them as ALLOCSYNC_MODE and ALLOCSYNC_CLUSTER_ID");
        }
        if (isKnownThat(() -> isRenewed(kubernetes.get(), home, id))) {
            throw new BadSetting("--cluster-id: the Lease allocsync-" + id + " is being renewed, so that install runs");
        }
    }

    private static boolean isRenewed(KubernetesClient client, Optional<String> home, String id) {
        var lease = client.leases()
                .inNamespace(Kubernetes.homeOf(client, home))
                .withName("allocsync-" + id)
                .get();
        if (lease == null || lease.getSpec() == null) {
            return false;
        }
        var spec = lease.getSpec();
        return !Strings.isNullOrEmpty(spec.getHolderIdentity())
                && spec.getRenewTime() != null
                && spec.getRenewTime()
                        .plusSeconds(requireNonNullElse(spec.getLeaseDurationSeconds(), 0))
                        .toInstant()
                        .isAfter(Instant.now());
    }

    /** The cluster of an old id may be gone. */
    private static boolean isKnownThat(BooleanSupplier question) {
        try {
            return question.getAsBoolean();
        } catch (BadSetting | KubernetesClientException unreadable) {
            return false;
        }
    }

    private static Optional<String> variable(String name) {
        return Optional.ofNullable(System.getenv(name)).map(String::strip).filter(value -> !value.isEmpty());
    }
}
