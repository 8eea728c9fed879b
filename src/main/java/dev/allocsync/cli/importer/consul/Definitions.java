package dev.allocsync.cli.importer.consul;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.HashMultimap;
import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Iterables;
import com.google.common.collect.LinkedListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.SetMultimap;
import com.google.common.collect.Table;
import dev.allocsync.cli.importer.output.Notes;
import dev.allocsync.model.Text;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The services that were given to Consul, with what Consul puts together from elsewhere: the checks that are defined apart
 * from their service, and the address of their agent. An agent's files are those of one folder.
 */
final class Definitions {
    private final List<Defined> services = new ArrayList<>();
    /** By their service and their own ID, so that a later one replaces an earlier one as it does in Consul. */
    private final Table<Target, String, Registration.Check> checks = HashBasedTable.create();

    private final SetMultimap<Place, String> agentAddresses = HashMultimap.create();

    private record Place(Kind kind, String name) {
        enum Kind {
            FILE,
            FOLDER,
            NODE
        }

        /** Where else the same agent may have put something. */
        Place wider() {
            return kind == Kind.FILE
                    ? new Place(Kind.FOLDER, name.substring(0, name.lastIndexOf(File.separatorChar) + 1))
                    : this;
        }
    }

    /** @param serviceId empty for every service of a node */
    private record Target(Place place, String serviceId) {}

    private record Defined(Place place, Registration registration) {
        Target target() {
            return new Target(place, registration.service().id());
        }
    }

    void addAgentService(String file, Registration service) {
        services.add(new Defined(new Place(Place.Kind.FILE, file), service));
    }

    void addAgentCheck(String file, String serviceId, String id, Registration.Check check) {
        checks.put(new Target(new Place(Place.Kind.FILE, file), serviceId), id, check);
    }

    void addAgentAddress(String file, String address) {
        Place place = new Place(Place.Kind.FILE, file);
        agentAddresses.put(place, address);
        agentAddresses.put(place.wider(), address);
    }

    void addCatalogService(Registration service) {
        services.add(new Defined(new Place(Place.Kind.NODE, service.node().name()), service));
    }

    void addCatalogCheck(String node, String serviceId, String id, Registration.Check check) {
        checks.put(new Target(new Place(Place.Kind.NODE, node), serviceId), id, check);
    }

    /** @param address of the agent, if the user gives it */
    List<Registration> complete(String address, Notes notes) {
        Set<Target> defined = services.stream().map(Defined::target).collect(toSet());
        ListMultimap<Target, Registration.Check> unclaimed = LinkedListMultimap.create();
        checks.rowMap()
                .forEach((target, byId) -> unclaimed.putAll(
                        defined.contains(target)
                                ? target
                                : new Target(target.place().wider(), target.serviceId()),
                        byId.values()));
        ListMultimap<Target, Registration.Check> apart = ImmutableListMultimap.copyOf(unclaimed);
        List<Registration> complete = new ArrayList<>();
        for (Defined service : services) {
            Place place = service.place();
            List<Registration.Check> all =
                    new ArrayList<>(service.registration().checks());
            for (Target target : ImmutableSet.of(
                    service.target(),
                    new Target(place.wider(), service.target().serviceId()),
                    new Target(place.wider(), ""))) {
                all.addAll(apart.get(target));
                unclaimed.removeAll(target);
            }
            complete.add(service.registration().withChecks(all).at(address.isEmpty() ? agentAddress(place) : address));
        }
        unclaimed.forEach((target, check) -> notes.in("check", check.name())
                .add("left out: the input does not define "
                        + (target.serviceId().isEmpty()
                                ? "a service on its node"
                                        + (target.place().kind() == Place.Kind.NODE
                                                ? " "
                                                        + Text.quote(
                                                                target.place().name())
                                                : "")
                                : "its service " + Text.quote(target.serviceId()))));
        return complete;
    }

    private String agentAddress(Place place) {
        return Stream.of(place, place.wider())
                .map(agentAddresses::get)
                .filter(addresses -> addresses.size() == 1)
                .map(Iterables::getOnlyElement)
                .findFirst()
                .orElse("");
    }
}
