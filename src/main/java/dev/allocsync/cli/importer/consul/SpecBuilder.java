package dev.allocsync.cli.importer.consul;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toCollection;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Streams;
import dev.allocsync.api.AddressMode;
import dev.allocsync.api.AllocationSpec;
import dev.allocsync.api.CheckSpec;
import dev.allocsync.api.DriverNetwork;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.cli.importer.consul.Registration.Probe;
import dev.allocsync.cli.importer.output.Manifests;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Writes instances of one shape as a workload. What they agree on is written once, in the service. The rest goes into each
 * allocation, as a label or a port that the service refers to.
 */
final class SpecBuilder {
    private static final String SERVICE_PORT = "service";

    private final List<Member> members;
    private final List<Values> values = new ArrayList<>();

    /**
     * @param otherHost what some of its checks probe instead of its address, or empty
     * @param checks each with its name
     */
    record Member(String name, Registration instance, String otherHost, List<Map.Entry<String, Probe>> checks) {
        Registration.Service service() {
            return instance.service();
        }

        Probe probe(int index) {
            return checks.get(index).getValue();
        }

        Shape shape() {
            return new Shape(
                    service().warningWeight(),
                    service().tagOverride(),
                    checks.stream().map(Map.Entry::getValue).map(CheckShape::of).toList());
        }
    }

    /** What no allocation can have for itself. */
    record Shape(int warningWeight, boolean tagOverride, List<CheckShape> checks) {}

    /** @param headers how many values each has */
    record CheckShape(CheckSpec rest, boolean atOtherHost, Map<String, Integer> headers) {
        static CheckShape of(Probe probe) {
            return new CheckShape(
                    probe.rest(),
                    !probe.host().isEmpty(),
                    Map.copyOf(Maps.transformValues(probe.header(), List::size)));
        }
    }

    /** What one allocation gives the service. */
    private record Values(Map<String, String> labels, Map<String, Integer> ports, Map<String, Integer> otherPorts) {}

    SpecBuilder(List<Member> members) {
        this.members = members;
        members.forEach(member -> values.add(new Values(new LinkedHashMap<>(), new TreeMap<>(), new TreeMap<>())));
    }

    /** Whether it is within those limits of the resource that grow with the number of instances. */
    static boolean fits(WorkloadSpec spec) {
        ServiceSpec service = spec.services().get(0);
        return spec.allocations().size() <= 1000
                && service.tags().size() <= 256
                && service.meta().size() <= 56
                && service.taggedAddresses().size() <= 16
                && spec.allocations().stream()
                        .map(AllocationSpec::labels)
                        .allMatch(labels -> labels.size() <= 64
                                && labels.values().stream().allMatch(value -> value.length() <= 512))
                && Manifests.sizeOf(spec) <= 1024 * 1024;
    }

    WorkloadSpec build() {
        Registration.Service first = members.get(0).service();
        boolean sameWeight = agree(member -> member.service().passingWeight());
        Integer passing = sameWeight && first.passingWeight() != 1 ? first.passingWeight() : null;
        Integer warning = first.warningWeight() != 1 ? first.warningWeight() : null;
        ServiceSpec service = ServiceSpec.builder(
                        text("name", member -> member.service().name()))
                .port(
                        members.stream().allMatch(member -> member.service().port() == 0)
                                ? null
                                : port(SERVICE_PORT, member -> member.service().port(), Values::ports))
                .tags(tags())
                .meta(pairs("meta-", Registration.Service::meta))
                .enableTagOverride(first.tagOverride())
                .weights(passing == null && warning == null ? null : new ServiceSpec.Weights(passing, warning))
                .taggedAddresses(pairs("address-", Registration.Service::taggedAddresses))
                .checks(IntStream.range(0, members.get(0).checks().size())
                        .mapToObj(this::check)
                        .toList())
                .build();
        List<AllocationSpec> allocations = Streams.zip(
                        members.stream(), values.stream(), (member, own) -> allocation(member, own, !sameWeight))
                .toList();
        return WorkloadSpec.builder()
                .allocations(allocations)
                .services(List.of(service))
                .build();
    }

    private static AllocationSpec allocation(Member member, Values own, boolean hasWeight) {
        return AllocationSpec.builder(member.name())
                .address(member.instance().address())
                .ports(own.ports())
                .driverNetwork(
                        member.otherHost().isEmpty()
                                ? null
                                : new DriverNetwork(member.otherHost(), own.otherPorts(), false))
                .node(member.instance().node().name())
                .labels(own.labels())
                .maintenance(member.instance().maintenance())
                .weight(hasWeight ? member.service().passingWeight() : null)
                .build();
    }

    private CheckSpec check(int index) {
        String label = "check-" + (index + 1);
        Probe first = members.get(0).probe(index);
        boolean atOtherHost = !first.host().isEmpty();
        boolean atServicePort = !atOtherHost
                && members.stream()
                        .allMatch(member ->
                                member.probe(index).port() == member.service().port());
        Map<String, List<String>> header = new TreeMap<>();
        first.header()
                .forEach((name, all) -> header.put(
                        name,
                        IntStream.range(0, all.size())
                                .mapToObj(i -> text(
                                        label + "-" + name + "-" + (i + 1),
                                        member -> requireNonNull(member.probe(index)
                                                        .header()
                                                        .get(name))
                                                .get(i)))
                                .toList()));
        return first.rest().toBuilder()
                .name(text(label + "-name", member -> member.checks().get(index).getKey()))
                .port(
                        atServicePort
                                ? null
                                : port(
                                        label,
                                        member -> member.probe(index).port(),
                                        atOtherHost ? Values::otherPorts : Values::ports))
                .addressMode(atOtherHost ? AddressMode.DRIVER : null)
                .path(text(label + "-path", member -> member.probe(index).path()))
                .header(header)
                .notes(text(label + "-notes", member -> member.probe(index).notes()))
                .build();
    }

    /** Keeps each instance's order. The tags between the shared ones become labels, and an empty tag is dropped. */
    private List<String> tags() {
        List<List<String>> left =
                members.stream().map(member -> member.service().tags()).collect(toCollection(ArrayList::new));
        List<String> tags = new ArrayList<>();
        for (String tag : members.get(0).service().tags()) {
            if (left.stream().allMatch(own -> own.contains(tag))) {
                addOwnTags(Lists.transform(left, own -> own.subList(0, own.indexOf(tag))), tags);
                tags.add(Manifests.literal(tag));
                left.replaceAll(own -> own.subList(own.indexOf(tag) + 1, own.size()));
            }
        }
        addOwnTags(left, tags);
        return tags;
    }

    private void addOwnTags(List<List<String>> ofEach, List<String> tags) {
        int most = ofEach.stream().mapToInt(List::size).max().orElse(0);
        for (int position = 0; position < most; position++) {
            String label = "tag-" + (tags.size() + 1);
            for (int i = 0; i < members.size(); i++) {
                if (position < ofEach.get(i).size()) {
                    values.get(i).labels().put(label, ofEach.get(i).get(position));
                }
            }
            tags.add("$(label." + label + ")");
        }
    }

    private Map<String, String> pairs(String prefix, Function<Registration.Service, Map<String, String>> field) {
        Map<String, String> pairs = new TreeMap<>();
        members.stream()
                .flatMap(member -> field.apply(member.service()).keySet().stream())
                .distinct()
                .forEach(key -> pairs.put(
                        key,
                        text(
                                prefix + key,
                                member -> field.apply(member.service()).get(key))));
        return pairs;
    }

    /** @param field null for an instance that lacks it */
    private String text(String label, Function<Member, @Nullable String> field) {
        if (agree(field)) {
            return Manifests.literal(requireNonNull(field.apply(members.get(0))));
        }
        boolean optional = false;
        for (int i = 0; i < members.size(); i++) {
            String value = field.apply(members.get(i));
            if (value == null) {
                optional = true;
            } else {
                values.get(i).labels().put(label, value);
            }
        }
        return "$(label." + label + (optional ? "?)" : ")");
    }

    private IntOrString port(
            String label, Function<Member, Integer> field, Function<Values, Map<String, Integer>> network) {
        if (agree(field)) {
            return new IntOrString(field.apply(members.get(0)));
        }
        for (int i = 0; i < members.size(); i++) {
            network.apply(values.get(i)).put(label, field.apply(members.get(i)));
        }
        return new IntOrString(label);
    }

    private boolean agree(Function<Member, ?> field) {
        return members.stream().map(field).distinct().count() == 1;
    }
}
