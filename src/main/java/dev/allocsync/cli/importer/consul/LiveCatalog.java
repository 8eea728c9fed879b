package dev.allocsync.cli.importer.consul;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.allocsync.cli.importer.output.Notes;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Json;
import dev.allocsync.model.Text;
import java.util.List;
import java.util.Map;

/** Asks a running Consul for the instances of services, with their checks. It writes nothing. */
public final class LiveCatalog {
    private static final TypeReference<JsonNode> TREE = new TypeReference<>() {};

    private final ConsulClient client;
    private final Notes notes;

    public LiveCatalog(ConsulClient client, Notes notes) {
        this.client = client;
        this.notes = notes;
    }

    /** Of all services but Consul's own. */
    public List<String> serviceNames() throws ConsulFailure {
        JsonNode services = get("/v1/catalog/services");
        if (!client.mayReadEveryService()) {
            notes.add("this token may not read every service, so some may be missing; it would need the rule "
                    + ConsulFailure.rule("service_prefix", "", "read"));
        }
        return services.propertyStream()
                .map(Map.Entry::getKey)
                .filter(name -> !name.equals("consul"))
                .sorted()
                .toList();
    }

    /** The answer of {@code /v1/health/service}, which is also empty where the token may not read. */
    public JsonNode instancesOf(String service) throws ConsulFailure {
        return get("/v1/health/service/" + ConsulClient.segment(service));
    }

    public static String whyEmpty(String service) {
        return "Consul lists no instance of " + Text.quote(service) + ". With ACLs, the token needs the rules "
                + ConsulFailure.rule("service", service, "read") + " and "
                + ConsulFailure.rule("node_prefix", "", "read");
    }

    private JsonNode get(String path) throws ConsulFailure {
        ConsulClient.Reply reply = client.get(path, Map.of("consistent", ""), client.operatorToken());
        if (reply.isFiltered()) {
            notes.add("Consul hides some services or nodes from this token, and their instances are missing");
        }
        return Json.read(reply, TREE).orElse(MissingNode.getInstance());
    }
}
