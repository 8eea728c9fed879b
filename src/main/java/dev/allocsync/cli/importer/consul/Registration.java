package dev.allocsync.cli.importer.consul;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import dev.allocsync.api.CheckSpec;
import dev.allocsync.api.SecretKeyRef;
import dev.allocsync.model.Hosts;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One instance, as one input describes it.
 *
 * @param address the service's own, else its node's; empty if the input has neither
 * @param maintenance why it is drained, if it is
 */
record Registration(Form form, Node node, String address, Service service, List<Check> checks, String maintenance) {
    enum Form {
        /** What was given to Consul: a file of an agent, or the body of a register call. */
        DEFINITION,
        /** An answer of Consul's that has no checks. */
        LISTING,
        /** An answer of Consul's that names every check. */
        HEALTH
    }

    /** @param taggedAddresses each as {@code host} or {@code host:port} */
    record Service(
            String id,
            String name,
            int port,
            List<String> tags,
            Map<String, String> meta,
            Map<String, String> taggedAddresses,
            int passingWeight,
            int warningWeight,
            boolean tagOverride) {}

    /**
     * @param probe null if the check is left out
     * @param notes what to say of it, unless another input describes it better
     * @param critical whether Consul says that it fails now
     */
    record Check(String name, @Nullable Probe probe, Set<String> notes, boolean critical) {
        static Check leftOut(String name, String why) {
            return new Check(name, null, Set.of("left out: " + why), false);
        }

        Check criticalIf(boolean fails) {
            return new Check(name, probe, notes, fails);
        }
    }

    /**
     * What may differ between the instances of one workload, and the rest.
     *
     * @param host empty for the instance's own address
     */
    record Probe(String host, int port, String path, Map<String, List<String>> header, String notes, CheckSpec rest) {
        Probe atOwnAddress() {
            return at("");
        }

        Probe with(Map<String, List<String>> plain, Map<String, SecretKeyRef> fromSecrets) {
            return new Probe(
                    host,
                    port,
                    path,
                    plain,
                    notes,
                    rest.toBuilder().headerFrom(fromSecrets).build());
        }

        Probe at(String otherHost) {
            return new Probe(otherHost, port, path, header, notes, rest);
        }
    }

    boolean isDefinition() {
        return form == Form.DEFINITION;
    }

    Registration at(String agentsAddress) {
        return address.isEmpty() ? new Registration(form, node, agentsAddress, service, checks, maintenance) : this;
    }

    /** This definition, as the machine at that address would have it. */
    Registration movedTo(String other) {
        List<Check> moved = checks.stream()
                .map(check -> check.probe() != null
                                && !address.isEmpty()
                                && Hosts.canonical(check.probe().host()).equalsIgnoreCase(address)
                        ? new Check(check.name(), check.probe().at(other), check.notes(), check.critical())
                        : check)
                .toList();
        return new Registration(form, node, other, service, moved, maintenance);
    }

    Registration withChecks(List<Check> others) {
        return new Registration(form, node, address, service, others, maintenance);
    }

    Registration drained(String reason) {
        return new Registration(form, node, address, service, checks, reason);
    }

    /** This listed instance, with the checks of its definition in place of their namesakes. */
    Registration definedBy(Registration definition) {
        Multiset<String> defined = HashMultiset.create(Lists.transform(definition.checks(), Check::name));
        List<Check> all = new ArrayList<>(Lists.transform(
                definition.checks(),
                check -> check.criticalIf(checks.stream()
                        .anyMatch(listed -> listed.critical() && listed.name().equals(check.name())))));
        for (Check listed : checks) {
            if (!defined.remove(listed.name())) {
                all.add(listed);
            }
        }
        return new Registration(Form.HEALTH, node, address, service, all, maintenance);
    }
}
