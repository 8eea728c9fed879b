package dev.allocsync.consul;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.allocsync.model.Text;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;

/** The namespace and the admin partition of Consul Enterprise in which everything of an install lives. Empty is the default. */
public record Tenancy(String namespace, String partition) {
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9]([A-Za-z0-9-]{0,62}[A-Za-z0-9])?");

    /** @throws IllegalArgumentException naming the variable that is wrong */
    static Tenancy from(UnaryOperator<String> variables) {
        return new Tenancy(nameIn("CONSUL_NAMESPACE", variables), nameIn("CONSUL_PARTITION", variables));
    }

    boolean isDefault() {
        return namespace.isEmpty() && partition.isEmpty();
    }

    /**
     * A namespace is always named, since a Consul that knows no partitions ignores those, but refuses a namespace. A
     * target that names one keeps it.
     */
    String addTo(String target) {
        if (isDefault()) {
            return target;
        }
        String named = target.contains("?ns=")
                ? target
                : target + (target.contains("?") ? "&" : "?") + "ns=" + namespaceOrDefault();
        return partition.isEmpty() ? named : named + "&partition=" + partition;
    }

    /** A transaction heeds no parameter: it names them in each object. A node has no namespace. */
    byte[] addTo(byte[] transaction) {
        if (isDefault()) {
            return transaction;
        }
        JsonNode operations = Json.tree(transaction);
        for (JsonNode operation : operations) {
            String kind = operation.fieldNames().next();
            ObjectNode subject = operation.withObjectProperty(kind).withObjectProperty(kind);
            if (!kind.equals("Node")) {
                subject.put("Namespace", namespaceOrDefault());
            }
            if (!partition.isEmpty()) {
                subject.put("Partition", partition);
            }
        }
        return Json.write(operations);
    }

    private String namespaceOrDefault() {
        return namespace.isEmpty() ? "default" : namespace;
    }

    private static String nameIn(String variable, UnaryOperator<String> variables) {
        String name = variables.apply(variable);
        if (!name.isEmpty() && !NAME.matcher(name).matches()) {
            throw new IllegalArgumentException(
                    variable + ": " + Text.quote(name) + " is not a name of up to 64 letters, digits and hyphens");
        }
        return name.equals("default") ? "" : name;
    }
}
