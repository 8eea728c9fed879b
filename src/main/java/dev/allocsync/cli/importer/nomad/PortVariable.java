package dev.allocsync.cli.importer.nomad;

import static java.util.Objects.requireNonNullElse;

import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A variable such as {@code NOMAD_HOST_PORT_http}.
 *
 * @param inside whether it means the allocation's own network, and not the host's
 */
record PortVariable(Ports.Port port, Part part, boolean inside) {
    private static final Pattern NAME = Pattern.compile("NOMAD_(HOST_|ALLOC_)?(PORT|IP|IPv4|IPv6|ADDR)_(.+)");

    enum Part {
        PORT,
        IP,
        ADDR
    }

    /** Empty unless it names a port of the group, of the service's task, or of another task as {@code TASK_LABEL}. */
    static Optional<PortVariable> named(String name, ServiceScope place) {
        Matcher variable = NAME.matcher(name);
        if (!variable.matches()) {
            return Optional.empty();
        }
        String side = requireNonNullElse(variable.group(1), "");
        Part part = variable.group(2).startsWith("IP") ? Part.IP : Part.valueOf(variable.group(2));
        String label = variable.group(3);
        boolean inside = side.equals("ALLOC_") || (side.isEmpty() && part == Part.PORT);
        return place.ports()
                .find(place.taskName(), given -> Environment.spells(label, given))
                .map(port -> new PortVariable(port, part, inside))
                .or(() -> place.ports()
                        .findInTasks(given -> Environment.spells(label, given))
                        .map(port -> new PortVariable(port, part, false)));
    }

    /** Whether its number is one that a listed allocation does not have among its ports. */
    boolean isMapped(ServiceScope place) {
        return inside && !place.forPods() && port.given().to() > 0;
    }

    /** In a workload's variables. */
    Optional<String> template(ServiceScope place) {
        return value(
                place,
                Optional.of("$(allocation.address)"),
                () -> isMapped(place)
                        ? Optional.of(Integer.toString(port.given().to()))
                        : Optional.of(port)
                                .filter(place.ports()::canUse)
                                .map(usable -> "$(port." + place.ports().use(usable) + ")"));
    }

    /** As text, where it is the same on every allocation. */
    Optional<String> constant(ServiceScope place) {
        int number = inside || place.forPods() ? port.inside() : port.given().value();
        return value(
                place,
                Optional.ofNullable(place.address()),
                () -> number > 0 ? Optional.of(Integer.toString(number)) : Optional.empty());
    }

    private Optional<String> value(ServiceScope place, Optional<String> host, Supplier<Optional<String>> number) {
        boolean ipv6 = requireNonNullElse(place.address(), "").contains(":");
        return switch (part) {
            case IP -> host;
            case PORT -> number.get();
            case ADDR -> host.flatMap(ip -> number.get().map(digits -> (ipv6 ? "[" + ip + "]" : ip) + ":" + digits));
        };
    }
}
