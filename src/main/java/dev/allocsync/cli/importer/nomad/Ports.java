package dev.allocsync.cli.importer.nomad;

import static java.util.stream.Collectors.toCollection;

import com.fasterxml.jackson.databind.node.MissingNode;
import com.google.common.base.CharMatcher;
import dev.allocsync.cli.importer.output.Names;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A group's ports, under the labels that they get in its workloads. */
final class Ports {
    private static final int POD_PORT_NAME_LENGTH = 15;
    private static final Pattern LISTABLE = Pattern.compile("[A-Za-z0-9_.-]{1,63}");
    private static final CharMatcher LETTER = CharMatcher.inRange('a', 'z').or(CharMatcher.inRange('A', 'Z'));

    private final List<Port> all = new ArrayList<>();
    private final Set<Port> used = new LinkedHashSet<>();
    private final boolean forPods;

    /** @param task empty for a port of the group; older jobs give each task its own */
    record Port(String task, Job.Port given, String label) {
        boolean isStatic() {
            return given.value() > 0;
        }

        /** Where the program listens, or 0 if Nomad chose. */
        int inside() {
            return given.to() > 0 ? given.to() : given.value();
        }
    }

    Ports(Job.Group group, boolean forPods) {
        this.forPods = forPods;
        List<Port> given = new ArrayList<>(of("", group.networks()));
        for (Job.Task task : group.tasks()) {
            if (task.resources() != null) {
                of(task.name(), task.resources().networks()).forEach(port -> given.add(mapped(port, task)));
            }
        }
        // Labels that are legal as they are keep their names, whatever their order.
        Set<String> taken =
                given.stream().map(Port::label).filter(this::isLegal).collect(toCollection(HashSet::new));
        Set<String> kept = new HashSet<>();
        for (Port port : given) {
            String label = port.label();
            String stem = LETTER.matchesAnyOf(Names.legal(label, POD_PORT_NAME_LENGTH - 3)) ? label : "port-" + label;
            all.add(
                    isLegal(label) && kept.add(label)
                            ? port
                            : new Port(
                                    port.task(),
                                    port.given(),
                                    Names.claim(stem, forPods ? POD_PORT_NAME_LENGTH : Names.LABEL_LENGTH, taken)));
        }
    }

    /** The port with that label, as a service of the task sees it. */
    Optional<Port> find(String task, Predicate<String> label) {
        List<Port> matching =
                all.stream().filter(port -> label.test(port.given().label())).toList();
        return Stream.of(task, "")
                .flatMap(owner -> matching.stream().filter(port -> port.task().equals(owner)))
                .findFirst();
    }

    /** A port that a task has for itself, by the task's name, an underscore and its label. */
    Optional<Port> findInTasks(Predicate<String> name) {
        return all.stream()
                .filter(port -> !port.task().isEmpty()
                        && name.test(port.task() + "_" + port.given().label()))
                .findFirst();
    }

    boolean canUse(Port port) {
        return forPods || port.isStatic();
    }

    String use(Port port) {
        used.add(port);
        return port.label();
    }

    Set<Port> used() {
        return used;
    }

    Map<String, Integer> staticOnes() {
        Map<String, Integer> numbers = new LinkedHashMap<>();
        all.stream()
                .filter(Port::isStatic)
                .forEach(port -> numbers.put(port.label(), port.given().value()));
        return numbers;
    }

    private boolean isLegal(String label) {
        return LETTER.matchesAnyOf(label)
                && (forPods
                        ? Names.legal(label, POD_PORT_NAME_LENGTH).equals(label)
                        : LISTABLE.matcher(label).matches());
    }

    /** A task's own ports are mapped by its driver's {@code port_map}. */
    private static Port mapped(Port port, Job.Task task) {
        Job.Port given = port.given();
        int to = task.config()
                .getOrDefault("port_map", MissingNode.getInstance())
                .findPath(given.label())
                .asInt(given.to());
        return new Port(port.task(), new Job.Port(given.label(), given.value(), to, given.hostNetwork()), port.label());
    }

    private static List<Port> of(String task, List<Job.Network> networks) {
        return networks.stream()
                .flatMap(network -> Stream.concat(network.reservedPorts().stream(), network.dynamicPorts().stream()))
                .map(port -> new Port(task, port, port.label()))
                .toList();
    }
}
