package dev.allocsync.cli.kubernetes;

import com.google.common.base.Strings;
import com.google.common.base.Suppliers;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.cli.settings.Setting;
import dev.allocsync.controller.election.Election;
import dev.allocsync.controller.election.UnusedLease;
import dev.allocsync.model.Text;
import dev.allocsync.source.Namespaces;
import dev.allocsync.source.PrunedCache;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Finds a cluster's installs, and tells whether each has a leader, as far as the user may know. */
public final class Operators {
    /** A leader renews its Lease at least once a second. */
    private static final Duration TWO_RENEWALS = Duration.ofSeconds(2);

    private final KubernetesClient client;
    private final Optional<String> home;
    private final Supplier<List<OperatorDeployment>> deployments = Suppliers.memoize(this::listDeployments);
    private final Supplier<Optional<String>> defaultId = Suppliers.memoize(this::readDefaultId);

    public record Leader(Presence presence, String message) {}

    public enum Presence {
        PRESENT,
        ABSENT,
        /** The install holds no election and has no Deployment, so it leaves no sign of life. */
        UNTRACEABLE,
        FORBIDDEN
    }

    /** @param home the install's own namespace; without it, all are searched */
    public Operators(KubernetesClient client, Optional<String> home) {
        this.client = client;
        this.home = home;
    }

    /** None if they may not be listed. */
    public List<OperatorDeployment> deployments() {
        return deployments.get();
    }

    /** Empty if it may not be read. */
    public Optional<String> defaultId() {
        return defaultId.get();
    }

    public Optional<String> idOf(OperatorDeployment deployment) {
        String given = deployment.variable(Setting.CLUSTER_ID);
        return given.isEmpty() ? defaultId() : Optional.of(given);
    }

    /**
     * The ids of the Deployments that watch the namespace, or else the default one.
     *
     * @param namespace empty for any
     */
    public List<String> idsWatching(String namespace) {
        List<String> ids = deployments().stream()
                .filter(one -> one.watches(namespace))
                .flatMap(one -> idOf(one).stream())
                .toList();
        return ids.isEmpty() ? defaultId().stream().toList() : ids;
    }

    /**
     * @param elects false if the user says that the install holds no election
     * @param hadLease whether Consul names a Lease as the id's owner; it is asked only if nothing else tells
     */
    public Leader leaderOf(String id, boolean elects, BooleanSupplier hadLease) {
        Optional<List<Lease>> found = elects ? ifAllowed(() -> leasesOf(id)) : Optional.of(List.of());
        if (found.isEmpty()) {
            return new Leader(
                    Presence.FORBIDDEN, "you may not read Leases, so nothing shows whether an operator leads");
        }
        List<Lease> leases = found.get().stream()
                .filter(lease -> !UnusedLease.isMarked(lease))
                .toList();
        Optional<Lease> held =
                leases.stream().flatMap(lease -> ifRenewed(lease).stream()).findFirst();
        if (held.isPresent()) {
            return new Leader(
                    Presence.PRESENT, held.get().getSpec().getHolderIdentity() + " holds " + nameOf(held.get()));
        }
        Optional<OperatorDeployment> deployment = deployments().stream()
                .filter(one -> idOf(one).equals(Optional.of(id)))
                .findFirst();
        if (deployment.isPresent()) {
            return leaderIn(deployment.get(), id, !leases.isEmpty());
        }
        if (!leases.isEmpty()) {
            return absent(id, "nobody renews " + nameOf(leases.get(0)));
        }
        return elects && found.get().isEmpty() && hadLease.getAsBoolean()
                ? absent(id, "its Lease is gone")
                : new Leader(
                        Presence.UNTRACEABLE, "there is no Lease or Deployment of the cluster id " + Text.quote(id));
    }

    private static Leader leaderIn(OperatorDeployment deployment, String id, boolean hasLease) {
        if (!deployment.hasReadyPod()) {
            return absent(id, deployment + " has no ready Pod");
        }
        // The default differs between releases, so without a value the Lease tells.
        String election = deployment.variable(Setting.LEADER_ELECTION);
        return (election.isEmpty() ? hasLease : election.matches("(?i)true|t|1"))
                ? absent(id, "no Pod of " + deployment + " holds the Lease")
                : new Leader(Presence.PRESENT, deployment + " runs without an election");
    }

    private static Leader absent(String id, String evidence) {
        return new Leader(Presence.ABSENT, "no operator leads the cluster id " + Text.quote(id) + ": " + evidence);
    }

    /** This machine's clock may be ahead of the holder's, so a Lease that seems to have run out is watched for a moment. */
    private Optional<Lease> ifRenewed(Lease lease) {
        if (Election.isHeld(lease)) {
            return Optional.of(lease);
        }
        Uninterruptibles.sleepUninterruptibly(TWO_RENEWALS);
        return Optional.ofNullable(client.resource(lease).get())
                .filter(later -> !Objects.equals(later.getSpec(), lease.getSpec()))
                .filter(later -> !Strings.isNullOrEmpty(later.getSpec().getHolderIdentity()));
    }

    private List<Lease> leasesOf(String id) {
        String name = Election.nameOf(id);
        return home.isPresent()
                ? Stream.ofNullable(client.leases()
                                .inNamespace(home.get())
                                .withName(name)
                                .get())
                        .toList()
                : Election.findAll(client, id);
    }

    private static String nameOf(Lease lease) {
        return "the Lease " + lease.getMetadata().getNamespace() + "/"
                + lease.getMetadata().getName();
    }

    private List<OperatorDeployment> listDeployments() {
        return ifAllowed(() -> {
                    List<OperatorDeployment> all = new ArrayList<>();
                    Pages.forEach(
                            Namespaces.select(client.apps().deployments(), home.orElse("")),
                            one -> OperatorDeployment.of(one).ifPresent(all::add));
                    return all;
                })
                .orElse(List.of());
    }

    private Optional<String> readDefaultId() {
        return ifAllowed(() -> Kubernetes.clusterIdOf(client));
    }

    /** Empty if the API server forbids it. */
    public static <T> Optional<T> ifAllowed(Supplier<T> reading) {
        try {
            return Optional.of(reading.get());
        } catch (KubernetesClientException failure) {
            if (!PrunedCache.isForbidden(failure)) {
                throw failure;
            }
            return Optional.empty();
        }
    }
}
