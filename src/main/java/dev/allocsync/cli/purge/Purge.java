package dev.allocsync.cli.purge;

import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.core.type.TypeReference;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.consul.Acl;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.identity.Login;
import dev.allocsync.identity.TokenSecrets;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Removes what an install owns. A finalizer comes off only once the catalog lists nothing of its workload. */
public final class Purge {

    private final Selection selection;
    private final ConsulClient consul;
    private final PurgedLocations locations;
    private final Finalizers finalizers;
    private final Optional<TokenSecrets> secrets;

    /** @param failures a line for each thing that is left, with the cause */
    public record Report(int removed, int loggedOut, int released, List<String> failures) {}

    private record Listed(String node, Map<String, String> serviceMeta) {}

    /** @param secrets empty if no token is to be logged out */
    Purge(
            Selection selection,
            ConsulClient consul,
            PurgedLocations locations,
            Finalizers finalizers,
            Optional<TokenSecrets> secrets) {
        this.secrets = secrets;
        this.selection = selection;
        this.consul = consul;
        this.locations = locations;
        this.finalizers = finalizers;
    }

    /** Writes nothing. Consul is read first, so that a workload created meanwhile is not taken for gone. */
    public Findings survey() throws ConsulFailure {
        List<Entry> entries = locations.peek();
        List<Login> logins = secrets.map(TokenSecrets::list).orElse(List.of());
        return Findings.of(
                selection,
                entries,
                logins,
                selection
                        .searched()
                        .map(namespaces -> finalizers.workloadsIn(namespaces, selection.extent()))
                        .orElse(List.of()));
    }

    /** Takes as much of what the user approved as a new survey still finds: the answer may have been long in coming. */
    public Report carryOut(Findings approved) throws ConsulFailure {
        Findings findings = survey().within(approved);
        Set<String> failures = new LinkedHashSet<>();
        int removed = locations.remove(findings.entries(), failures);
        Set<WorkloadKey> remaining = locations.read().stream()
                .filter(entry -> entry.isOwnedBy(selection.clusterId()))
                .map(Entry::workload)
                .collect(toSet());
        int loggedOut = 0;
        for (Login login : findings.logins()) {
            Optional<String> doubt = remaining.contains(login.workload())
                    ? Optional.of("Consul still lists instances of it")
                    : doubtAbout(login.workload(), findings);
            if (doubt.isPresent()) {
                failures.add(login.workload() + " keeps its token, as " + doubt.get());
            } else {
                logOut(login);
                loggedOut++;
            }
        }
        loggedOut += remaining.isEmpty() ? logOutOperator() : 0;
        int released = 0;
        for (ConsulWorkload workload : findings.finalized()) {
            Optional<String> obstacle = remaining.contains(WorkloadKey.of(workload))
                    ? Optional.of(
                            "Consul still lists instances of it; stop the operator if it is running, and purge again")
                    : release(workload, findings);
            obstacle.ifPresent(cause -> failures.add(WorkloadKey.of(workload) + " keeps its finalizer: " + cause));
            released += obstacle.isEmpty() ? 1 : 0;
        }
        withUnsavedToken(findings)
                .forEach(key -> failures.add(key + " may keep its token, as no Secret has it; find it by the"
                        + " workload's name in consul acl token list, and delete it"));
        // Reading may have created the node, as under a mistaken id.
        if (selection.takesEveryEntry() && (failures.isEmpty() || consul.mayReadEveryService())) {
            locations.retire();
        }
        return new Report(removed, loggedOut, released, List.copyOf(failures));
    }

    /** Those that an identity has registered, and of which no login was found. */
    private static Stream<WorkloadKey> withUnsavedToken(Findings findings) {
        Set<WorkloadKey> written = findings.entries().stream()
                .filter(entry -> !entry.writer().isEmpty())
                .map(Entry::workload)
                .collect(toSet());
        findings.logins().forEach(login -> written.remove(login.workload()));
        return findings.finalized().stream()
                .filter(workload -> workload.getSpec().identity() != null)
                .map(WorkloadKey::of)
                .filter(written::contains);
    }

    /** Agents sync with those tokens, so they go last. A running operator would only log in again. */
    private int logOutOperator() throws ConsulFailure {
        List<Login> own = secrets.filter(unused -> selection.takesEveryEntry())
                .map(TokenSecrets::listOperators)
                .orElse(List.of());
        for (Login login : own) {
            logOut(login);
        }
        return own.size();
    }

    private void logOut(Login login) throws ConsulFailure {
        new Acl(consul).logout(login.token());
        secrets.orElseThrow().delete(login);
    }

    /** Returns what stood in the way. */
    private Optional<String> release(ConsulWorkload workload, Findings findings) throws ConsulFailure {
        Optional<String> doubt = doubtAbout(WorkloadKey.of(workload), findings);
        if (doubt.isPresent()) {
            return doubt;
        }
        try {
            finalizers.release(workload);
            return Optional.empty();
        } catch (KubernetesClientException failure) {
            return Optional.of(Text.causeOf(failure));
        }
    }

    /** Why an empty listing does not prove that the workload's instances are gone. */
    private Optional<String> doubtAbout(WorkloadKey key, Findings findings) throws ConsulFailure {
        List<String> found = findings.entries().stream()
                .filter(entry -> entry.workload().equals(key))
                .map(entry -> entry.definition().name())
                .toList();
        Set<String> names = new LinkedHashSet<>(found);
        List<ConsulWorkload> known = findings.finalized().stream()
                .filter(workload -> WorkloadKey.of(workload).equals(key))
                .toList();
        known.forEach(workload -> names.addAll(serviceNamesOf(workload)));
        // With nothing to tell its names, only a token that reads every name can show that it has no instance.
        if (names.isEmpty() && known.isEmpty() && !consul.mayReadEveryService()) {
            return Optional.of(hiddenWithout("service_prefix", ""));
        }
        // A status lists only the first names.
        if (known.stream().anyMatch(workload -> hasUnlistedNames(workload, found.size()))
                && !consul.mayReadEveryService()) {
            return Optional.of(hiddenWithout("service_prefix", ""));
        }
        for (String name : names) {
            if (!consul.mayRead(name)) {
                return Optional.of(hiddenWithout("service", name));
            }
            // If some were found here, the others are those of a namesake in another cluster.
            Optional<Listed> stray = found.isEmpty() ? findAnywhere(name, key) : Optional.empty();
            if (stray.isPresent()) {
                return Optional.of("this purge found none of its instances, but the node "
                        + Text.quote(stray.get().node()) + " has one of the cluster "
                        + Text.quote(stray.get().serviceMeta().getOrDefault(Marks.CLUSTER, ""))
                        + "; set ALLOCSYNC_MODE and ALLOCSYNC_CLUSTER_ID as the install did");
            }
        }
        return Optional.empty();
    }

    /** An instance with the workload's mark on any node that the token may read, whichever install wrote it. */
    private Optional<Listed> findAnywhere(String service, WorkloadKey workload) throws ConsulFailure {
        return consul
                .list(
                        "/v1/catalog/service/" + ConsulClient.segment(service),
                        Map.of("consistent", ""),
                        new TypeReference<List<Listed>>() {})
                .orElse(List.of())
                .stream()
                .filter(listed -> listed.serviceMeta() != null
                        && workload.toString().equals(listed.serviceMeta().get(Marks.WORKLOAD)))
                .findFirst();
    }

    private static boolean hasUnlistedNames(ConsulWorkload workload, int found) {
        WorkloadStatus status = workload.getStatus();
        return found < status.instances()
                && status.services().stream()
                                .mapToInt(WorkloadStatus.ServiceCounts::instances)
                                .sum()
                        < status.instances();
    }

    private static String hiddenWithout(String resource, String name) {
        return "its instances would be hidden from this token, which needs the rule "
                + ConsulFailure.rule(resource, name, "write");
    }

    /** For a purge of the whole install that has found nothing: removes its empty nodes, and its own tokens. */
    public void retire() throws ConsulFailure {
        logOutOperator();
        if (selection.takesEveryEntry()) {
            locations.retire();
        }
    }

    /** The status has the names that come from variables, and the spec those that are newer than the status. */
    private static List<String> serviceNamesOf(ConsulWorkload workload) {
        return Stream.concat(
                        workload.getStatus().services().stream().map(WorkloadStatus.ServiceCounts::name),
                        workload.getSpec().services().stream()
                                .map(ServiceSpec::name)
                                .filter(name -> !name.contains("$(")))
                .distinct()
                .toList();
    }
}
