package dev.allocsync.cli.importer.consul;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import dev.allocsync.api.CheckSpec;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.cli.importer.consul.Registration.Check;
import dev.allocsync.cli.importer.consul.Registration.Probe;
import dev.allocsync.cli.importer.output.Credentials;
import dev.allocsync.cli.importer.output.Manifests;
import dev.allocsync.cli.importer.output.Names;
import dev.allocsync.cli.importer.output.Notes;
import dev.allocsync.cli.importer.output.StandIn;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.SecretConsent;
import dev.allocsync.model.Text;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Turns the instances of one service into one workload, and into more only where one cannot hold them. */
final class ServiceImport {
    private static final int ALLOCATION_NAME_BYTES = 240;

    private final String name;
    private final Manifests manifests;
    private final Notes notes;

    ServiceImport(String name, Manifests manifests, Notes notes) {
        this.name = name;
        this.manifests = manifests;
        this.notes = notes;
    }

    void add(List<Registration> instances) {
        List<String> names = allocationNames(instances);
        Map<SpecBuilder.Shape, List<SpecBuilder.Member>> byShape = new LinkedHashMap<>();
        for (int i = 0; i < instances.size(); i++) {
            SpecBuilder.Member member = member(names.get(i), instances.get(i));
            byShape.computeIfAbsent(member.shape(), shape -> new ArrayList<>()).add(member);
        }
        List<WorkloadSpec> specs =
                byShape.values().stream().flatMap(ServiceImport::withinLimits).toList();
        specs.forEach(spec -> manifests.add(manifests.claim(name), spec));
        if (specs.size() > 1) {
            notes.add("becomes " + specs.size() + " workloads, since its instances "
                    + (byShape.size() > 1
                            ? "differ in their checks, their warning weight or their tag override"
                            : "pass the limits of one"));
        }
    }

    private static Stream<WorkloadSpec> withinLimits(List<SpecBuilder.Member> members) {
        WorkloadSpec spec = new SpecBuilder(members).build();
        if (members.size() == 1 || SpecBuilder.fits(spec)) {
            return Stream.of(spec);
        }
        return Lists.partition(members, (members.size() + 1) / 2).stream().flatMap(ServiceImport::withinLimits);
    }

    /** The first kind of name that tells all instances apart. */
    private static List<String> allocationNames(List<Registration> instances) {
        List<Function<Registration, String>> kinds = List.of(
                instance -> instance.service().id(),
                instance -> instance.node().name(),
                Registration::address,
                instance -> (instance.node().name().isEmpty()
                                ? instance.address()
                                : instance.node().name()) + "-"
                        + instance.service().id());
        return kinds.stream()
                .map(kind ->
                        instances.stream().map(kind).map(ServiceImport::legal).toList())
                .filter(names -> !names.contains("") && Set.copyOf(names).size() == names.size())
                .findFirst()
                .orElseGet(() -> IntStream.range(0, instances.size())
                        .mapToObj(i -> legal(instances.get(i).service().id()) + "-" + (i + 1))
                        .toList());
    }

    private static String legal(String allocationName) {
        return Text.cut(Text.oneLine(allocationName), ALLOCATION_NAME_BYTES);
    }

    /** Settles where each check probes. An allocation has two addresses at most, the second as its driver network. */
    private SpecBuilder.Member member(String allocation, Registration instance) {
        noteGaps(allocation, instance);
        Map<String, Probe> probes = new LinkedHashMap<>();
        Set<String> names = new HashSet<>();
        List<Check> leftOut = new ArrayList<>();
        String otherHost = "";
        for (Check check : instance.checks()) {
            Notes ofCheck = notes.in("check", check.name());
            check.notes().forEach(ofCheck::add);
            Probe probe = check.probe();
            if (probe == null) {
                leftOut.add(check);
                continue;
            }
            String host = Hosts.canonical(probe.host());
            if (host.equalsIgnoreCase(instance.address())) {
                probe = probe.atOwnAddress();
            } else if (ThisMachine.isMeant(host, instance.address())) {
                ofCheck.add("it probed " + (host.isEmpty() ? "localhost" : host)
                        + ", and now probes the instance's address, so the program must listen there");
                probe = probe.atOwnAddress();
            } else if (otherHost.isEmpty() || otherHost.equals(host)) {
                otherHost = host;
            } else {
                ofCheck.add("left out: an allocation has two addresses at most, and " + host + " would be a third");
                leftOut.add(check);
                continue;
            }
            probes.put(Names.claimForCheck(check.name(), names, ofCheck), withoutCredentials(probe, instance, ofCheck));
        }
        if (!leftOut.isEmpty()
                || instance.form() == Registration.Form.LISTING
                || instance.node().isPingedByEsm()) {
            standIn(instance, probes.values())
                    .ifPresent(probe -> probes.put(Names.claimForCheck(StandIn.NAME, names, notes), probe));
        }
        return new SpecBuilder.Member(
                allocation,
                drainedIfCritical(allocation, instance, leftOut),
                otherHost,
                List.copyOf(probes.entrySet()));
    }

    private Probe withoutCredentials(Probe probe, Registration instance, Notes ofCheck) {
        Map<String, List<String>> credentials =
                Maps.filterEntries(probe.header(), header -> Credentials.isHeader(header.getKey(), header.getValue()));
        String host = probe.host().isEmpty() ? instance.address() : probe.host();
        return probe.with(
                Map.copyOf(Maps.filterKeys(probe.header(), header -> !credentials.containsKey(header))),
                manifests
                        .secretHeaders()
                        .refer(
                                name,
                                host,
                                SecretConsent.namesAskedFor(
                                        probe.header(), probe.rest().tlsServerName()),
                                credentials,
                                ofCheck));
    }

    /** None is needed where one of the checks that are kept connects to the same port. */
    private Optional<Probe> standIn(Registration instance, Collection<Probe> kept) {
        int port = instance.service().port();
        if (port == 0 && kept.isEmpty() && instance.form() != Registration.Form.LISTING) {
            StandIn.notePortless(notes);
        }
        if (port == 0 || kept.stream().anyMatch(probe -> probe.host().isEmpty() && probe.port() == port)) {
            return Optional.empty();
        }
        StandIn.noteAdded(notes);
        return Optional.of(new Probe(
                "",
                port,
                "",
                Map.of(),
                StandIn.NOTES,
                CheckSpec.builder(CheckSpec.Type.TCP).build()));
    }

    /** A check that is kept goes on failing by itself. One that is left out may fail while the port is open. */
    private Registration drainedIfCritical(String allocation, Registration instance, List<Check> leftOut) {
        Optional<Check> failing = leftOut.stream().filter(Check::critical).findFirst();
        if (failing.isEmpty() || !instance.maintenance().isEmpty()) {
            return instance;
        }
        notes.add(Text.quote(allocation)
                + " is critical now, and is drained until you remove its allocation's maintenance");
        return instance.drained("Its check " + Text.quote(failing.get().name())
                + " was critical, and could not be imported. Remove this once the instance works.");
    }

    private void noteGaps(String allocation, Registration instance) {
        if (instance.address().isEmpty()) {
            notes.add(
                    "has no address, so Consul lists it at its agent's; give that with --address, or use --from-consul"
                            + " with --definitions");
        }
        if (instance.form() == Registration.Form.LISTING) {
            notes.add(
                    "its checks are left out, if it has any, since this answer does not show them; import the file that"
                            + " defines it as well, or use --from-consul");
        }
        if (!instance.maintenance().isEmpty()) {
            notes.add(Text.quote(allocation)
                    + " is in maintenance, and stays so until you remove its allocation's maintenance");
        }
    }
}
