package dev.allocsync.cli.purge;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.cli.kubernetes.Kubernetes;
import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.cli.settings.Mode;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.NodeRecords;
import dev.allocsync.controller.election.Election;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Owner;
import dev.allocsync.threads.Uptime;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps the flags of purge, which name an old install, from naming the one in use, and a purge from taking another's. */
final class LiveInstall {
    private static final Duration POLL = Duration.ofMillis(500);

    private LiveInstall() {}

    /** @throws BadSetting if the mode and the id are today's */
    static void refuse(
            Mode mode, String id, boolean idIsFlag, Optional<String> home, Supplier<KubernetesClient> kubernetes) {
        String today = variable("ALLOCSYNC_MODE").orElse(Mode.CATALOG.name());
        // Nodes mode has both the catalog nodes and the agents, and catalog mode takes all of that over.
        if (!today.equalsIgnoreCase(Mode.NODES.name())
                && mode.hasCatalogNodes() == today.equalsIgnoreCase(Mode.AGENT.name())) {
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

    /** Whether this cluster has a Lease for the id, and Consul names another as the owner. */
    static boolean isOwnedByAnother(
            @Nullable Owner owner, String id, Optional<String> home, Supplier<KubernetesClient> kubernetes) {
        return owner != null
                && isKnownThat(() -> {
                    List<Lease> leases = leasesOf(kubernetes.get(), home, id);
                    return !leases.isEmpty()
                            && leases.stream()
                                    .noneMatch(lease -> Election.uidsOf(lease).contains(owner.lease()));
                });
    }

    /** Whether Consul names an owner, and this cluster has no Lease for the id, or only what may be a copy of one. */
    static boolean mayBeOwnedElsewhere(
            @Nullable Owner owner, String id, Optional<String> home, Supplier<KubernetesClient> kubernetes) {
        return owner != null
                && isKnownThat(
                        () -> leasesOf(kubernetes.get(), home, id).stream().allMatch(Election::mayBeHeldElsewhere));
    }

    /** Asks as a guard does, with a passing check on the first node that a leader removes. */
    static boolean answers(NodeRecords records, String id, Duration wait) throws ConsulFailure {
        String question = FirstNode.COMMANDS_QUESTION + "purge." + UUID.randomUUID();
        records.update(
                id,
                NodeRecords.Update.add(new Entry.CheckState(
                        question, "A purge asks whether this install is alive", Health.PASSING, "", "", 0)));
        for (long end = Uptime.in(wait); Uptime.now() < end; ) {
            Uninterruptibles.sleepUninterruptibly(POLL);
            if (!records.read(id).checks().containsKey(question)) {
                return true;
            }
        }
        records.update(id, NodeRecords.Update.remove(List.of(question), null));
        return false;
    }

    private static boolean isRenewed(KubernetesClient client, Optional<String> home, String id) {
        return leasesOf(client, home, id).stream().anyMatch(Election::isHeld);
    }

    /** Unless it was told the install's namespace, and finds none in the present one, it looks in all. */
    private static List<Lease> leasesOf(KubernetesClient client, Optional<String> home, String id) {
        Lease own = client.leases()
                .inNamespace(Kubernetes.homeOf(client, home))
                .withName(Election.nameOf(id))
                .get();
        return own != null || home.isPresent() ? Stream.ofNullable(own).toList() : Election.findAll(client, id);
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
