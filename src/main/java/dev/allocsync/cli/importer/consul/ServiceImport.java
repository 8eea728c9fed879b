package dev.allocsync.cli.importer.consul;

import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.cli.importer.consul.Registration.Check;
import dev.allocsync.cli.importer.consul.Registration.Probe;
import dev.allocsync.cli.importer.output.Manifests;
import dev.allocsync.cli.importer.output.Names;
import dev.allocsync.cli.importer.output.Notes;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Text;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Turns the instances of one service into one workload, and into more only where one cannot hold them. */
final class ServiceImport {
    /** What an agent's check calls its own machine. */
    private static final Set<String> THIS_MACHINE = Set.of("", "localhost", "127.0.0.1", "::1", "0.0.0.0", "::");

    private static final int ALLOCATION_NAME_BYTES = 240;

    private final String name;
    private final Notes notes;

    ServiceImport(String name, Notes notes) {
        this.name = name;
        this.notes = notes;
    }

    void add(List<Registration> instances, Manifests manifests) {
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
        String otherHost = "";
        for (Check check : instance.checks()) {
            Notes ofCheck = notes.in("check", check.name());
            check.notes().forEach(ofCheck::add);
            Probe probe = check.probe();
            if (probe == null) {
                continue;
            }
            String host = Hosts.canonical(probe.host());
            if (host.equalsIgnoreCase(instance.address())) {
                probe = probe.atOwnAddress();
            } else if (THIS_MACHINE.contains(Ascii.toLowerCase(host))) {
                ofCheck.add("it probed " + (host.isEmpty() ? "localhost" : host)
                        + ", and now probes the instance's address, so the program must listen there");
                probe = probe.atOwnAddress();
            } else if (otherHost.isEmpty() || otherHost.equals(host)) {
                otherHost = host;
            } else {
                ofCheck.add("left out: an allocation has two addresses at most, and " + host + " would be a third");
                continue;
            }
            probes.put(Names.claimForCheck(check.name(), names, ofCheck), probe);
        }
        return new SpecBuilder.Member(allocation, instance, otherHost, List.copyOf(probes.entrySet()));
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
