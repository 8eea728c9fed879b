package dev.allocsync.resolve;

import static java.util.stream.Collectors.joining;

import dev.allocsync.model.Allocation;
import dev.allocsync.model.Network;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.math.BigInteger;
import org.jspecify.annotations.Nullable;

/**
 * A port as a spec names it.
 *
 * @param key its part in an instance's ID: a label, a number, or nothing
 * @param number null unless it is given as one
 */
record PortRef(String key, @Nullable Integer number) {
    static final PortRef NONE = new PortRef("", null);

    static PortRef of(@Nullable IntOrString port, String field) {
        String text =
                port == null || port.getValue() == null ? "" : port.getValue().toString();
        if (!text.matches("-?[0-9]+")) {
            return new PortRef(text, null);
        }
        BigInteger number = new BigInteger(text);
        if (number.signum() < 0 || number.bitLength() > 16) {
            throw new Mistake(field, text + " is not a port from 0 to 65535");
        }
        return new PortRef(number.toString(), number.intValue());
    }

    boolean isLabel() {
        return number == null && !key.isEmpty();
    }

    int on(Network network, Allocation allocation, String field) {
        if (number != null) {
            return number;
        }
        if (isLabel()) {
            return labelled(key, network, allocation, field);
        }
        String usual = allocation.origin().defaultPort();
        return usual == null ? 0 : labelled(usual, network, allocation, field);
    }

    /** Whether the allocation is a further set of an endpoint's ports, and another set has this one. */
    boolean isRepeatedOn(Allocation allocation) {
        if (!(allocation.origin() instanceof Origin.Endpoint endpoint)
                || endpoint.onlyPorts().isEmpty()) {
            return false;
        }
        String label = isLabel() ? key : endpoint.defaultPort();
        return number != null || label == null || !endpoint.onlyPorts().contains(label);
    }

    static int labelled(String label, Network network, Allocation allocation, String field) {
        Integer port = network.ports().get(label);
        if (port == null) {
            String known = network.ports().keySet().stream()
                    .filter(one -> !one.isEmpty())
                    .sorted()
                    .collect(joining(", "));
            throw Mistake.on(
                    allocation,
                    field,
                    "has no port " + Text.quote(label) + " (it has: "
                            + (known.isEmpty() ? "none" : Text.cut(known, 200)) + ")");
        }
        return port;
    }
}
