package dev.allocsync.cli.importer.consul;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toCollection;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.Iterables;
import com.google.common.collect.LinkedListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.MultimapBuilder;
import com.google.common.collect.Multimaps;
import dev.allocsync.cli.files.Document;
import dev.allocsync.cli.files.UnreadableFile;
import dev.allocsync.cli.importer.output.Manifests;
import dev.allocsync.cli.importer.output.Notes;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns Consul's definitions and answers into workloads. Several inputs may describe one instance. */
public final class ConsulImport {
    private final Definitions definitions = new Definitions();
    private final List<Registration> listed = new ArrayList<>();
    private final String address;
    private final Notes notes;
    private boolean onlyListed;

    /** What an instance is known by, apart from its node. */
    private record Key(String id, String address) {
        static Key of(Registration instance) {
            return new Key(instance.service().id(), instance.address());
        }
    }

    /** @param address for the services that have none; null if it is not known */
    public ConsulImport(@Nullable String address, Notes notes) {
        this.address = Hosts.canonical(requireNonNullElse(address, ""));
        this.notes = notes;
    }

    /** Returns false if the document is none of Consul's. */
    public boolean read(String file, Document document) throws UnreadableFile {
        return new DocumentReader(file, document.line(), definitions, listed, notes).read(document.tree());
    }

    /** A definition then only lends its checks, and is no instance itself. */
    public void onlyListed() {
        onlyListed = true;
    }

    public void addTo(Manifests manifests) {
        List<Registration> all = instances();
        Set<String> datacenters = all.stream()
                .map(instance -> instance.node().datacenter())
                .filter(name -> !name.isEmpty())
                .collect(toCollection(TreeSet::new));
        if (datacenters.size() > 1) {
            notes.add("the instances of the datacenters " + String.join(", ", datacenters)
                    + " are imported together, and an install registers them all in its own");
        }
        Map<String, List<Registration>> byService = all.stream()
                .collect(groupingBy(
                        instance -> Ascii.toLowerCase(instance.service().name()), TreeMap::new, Collectors.toList()));
        byService.values().forEach(instances -> {
            String name = instances.get(0).service().name();
            new ServiceImport(name, manifests, notes.in("service", name)).add(instances);
        });
        if (!byService.isEmpty()) {
            notes.add("instances and checks get new IDs and the meta external-source \"kubernetes\". The old"
                    + " registrations stay in Consul until you remove them");
        }
    }

    /** Consul's answers know where an instance is, and its definition knows what its checks probe. */
    private List<Registration> instances() {
        ListMultimap<Key, Registration> unused = LinkedListMultimap.create();
        distinct(definitions.complete(address, notes))
                .forEach(definition -> unused.put(Key.of(definition), definition));
        ListMultimap<Key, Registration> defined = ImmutableListMultimap.copyOf(unused);
        ListMultimap<String, Registration> lent = Multimaps.index(
                onlyListed ? defined.values() : List.of(), one -> one.service().id());
        List<Registration> instances = new ArrayList<>();
        for (Registration instance : distinct(Lists.transform(listed, one -> one.at(address)))) {
            List<Registration> own = definitionsOf(instance, defined, lent);
            own.forEach(definition -> unused.remove(Key.of(definition), definition));
            List<Registration> moved = Lists.transform(own, definition -> definition.movedTo(instance.address()));
            boolean agree = moved.stream().map(Registration::checks).distinct().count() == 1;
            instances.add(agree ? instance.definedBy(moved.get(0)) : instance);
            if (own.size() > 1 && !agree) {
                notes.in("service", instance.service().name())
                        .add("its definitions are not used: they differ in their checks, and have no address that"
                                + " tells which is whose");
            }
        }
        for (Registration definition : unused.values()) {
            if (onlyListed) {
                notes.in("service", definition.service().name())
                        .add("its definition with the ID "
                                + Text.quote(definition.service().id())
                                + " is not used, as no imported instance has that ID, name and port");
            } else {
                instances.add(definition);
            }
        }
        return instances;
    }

    /** Those at its address, else those with none, else those that other machines lend. */
    private static List<Registration> definitionsOf(
            Registration instance, ListMultimap<Key, Registration> defined, ListMultimap<String, Registration> lent) {
        String id = instance.service().id();
        return Stream.of(defined.get(Key.of(instance)), defined.get(new Key(id, "")), lent.get(id))
                .map(candidates -> candidates.stream()
                        .filter(definition -> definition.node().mayBe(instance.node())
                                && definition
                                        .service()
                                        .name()
                                        .equals(instance.service().name())
                                && definition.service().port()
                                        == instance.service().port())
                        .toList())
                .filter(found -> !found.isEmpty())
                .findFirst()
                .orElse(List.of());
    }

    /** As in Consul, the later of two with one ID counts, unless it only says less. */
    private List<Registration> distinct(List<Registration> all) {
        ListMultimap<Key, Registration> kept =
                MultimapBuilder.linkedHashKeys().arrayListValues().build();
        for (Registration next : all) {
            List<Registration> namesakes = kept.get(Key.of(next));
            // Without an address, two with one ID may be on two machines.
            int index = Iterables.indexOf(
                    namesakes,
                    earlier -> next.address().isEmpty()
                            ? earlier.equals(next)
                            : earlier.node().mayBe(next.node()));
            if (index < 0) {
                namesakes.add(next);
            } else if (next.form() != Registration.Form.LISTING
                    || namesakes.get(index).form() == Registration.Form.LISTING) {
                Registration earlier = namesakes.set(index, next);
                if (next.isDefinition() && !earlier.equals(next)) {
                    notes.in("service", earlier.service().name())
                            .add("the ID " + Text.quote(next.service().id()) + " is defined twice at "
                                    + Text.quote(next.address()) + ", and the later definition counts");
                }
            }
        }
        return List.copyOf(kept.values());
    }
}
