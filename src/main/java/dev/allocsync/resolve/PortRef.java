package dev.allocsync.resolve;

import static java.util.stream.Collectors.joining;

import dev.allocsync.model.Allocation;
import dev.allocsync.model.Mistake;
import dev.allocsync.model.Network;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.math.BigInteger;
import org.jspecify.annotations.Nullable;

/** A port as a spec names it. */
sealed interface PortRef {
    PortRef NONE = new None();

    /** Its part in an instance's ID. */
    String key();

    int on(Network network, Allocation allocation, String field);

    static PortRef of(@Nullable IntOrString port, String field) {
        String text =
                port == null || port.getValue() == null ? "" : port.getValue().toString();
        if (text.isEmpty()) {
            return NONE;
        }
        if (!text.matches("-?[0-9]+")) {
            return new Label(text);
        }
        BigInteger number = new BigInteger(text);
        if (number.signum() < 0 || number.bitLength() > 16) {
            throw new Mistake(field, text + " is not a port from 0 to 65535");
        }
        return new Literal(number.intValue());
    }

    record None() implements PortRef {
        @Override
        public String key() {
            return "";
        }

        @Override
        public int on(Network network, Allocation allocation, String field) {
            return allocation.origin() instanceof Origin.Endpoint endpoint && endpoint.firstPort() != null
                    ? new Label(endpoint.firstPort()).on(network, allocation, field)
                    : 0;
        }
    }

    record Literal(int number) implements PortRef {
        @Override
        public String key() {
            return Integer.toString(number);
        }

        @Override
        public int on(Network network, Allocation allocation, String field) {
            return number;
        }
    }

    record Label(String key) implements PortRef {
        @Override
        public int on(Network network, Allocation allocation, String field) {
            Integer port = network.ports().get(key);
            if (port == null) {
                String known = network.ports().keySet().stream()
                        .filter(label -> !label.isEmpty())
                        .sorted()
                        .collect(joining(", "));
                throw Mistake.on(
                        allocation,
                        field,
                        "has no port " + Text.quote(key) + " (it has: "
                                + (known.isEmpty() ? "none" : Text.cut(known, 200)) + ")");
            }
            return port;
        }
    }
}
