package dev.allocsync.e2e.rig;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.function.Consumer;

/** Changes Consul behind the operator's back, in the place that the stage's mode writes to. */
public record ByHand(Stage stage) {
    /** Registers a service, given with the fields of the agent's API. */
    public void register(JsonNode service) {
        register(stage.node(), service);
    }

    /** @param node the agent's, or a catalog node */
    public void register(String node, JsonNode service) {
        if (isAgent(node)) {
            stage.consul().put("/v1/agent/service/register", service.toString());
        } else {
            registerInCatalog(node, service);
        }
    }

    /** Registers the instance again with a change. Its checks stay. */
    public void edit(Instance instance, Consumer<ObjectNode> change) {
        ObjectNode service = definitionOf(instance);
        change.accept(service);
        register(instance.node(), service);
    }

    /** Writes to the catalog in either mode, as those who override tags do. */
    public void overrideTags(Instance instance, String... tags) {
        ObjectNode service = definitionOf(instance);
        service.set("Tags", Json.of(tags));
        service.set("TaggedAddresses", instance.json().get("TaggedAddresses"));
        registerInCatalog(instance.node(), service);
    }

    public void deregister(Instance instance) {
        remove(instance.node(), "service", "ServiceID", instance.id());
    }

    public void addCheck(Instance instance, String id, String status) {
        ObjectNode check =
                Json.object().put("Name", id).put("ServiceID", instance.id()).put("Status", status);
        if (isAgent(instance.node())) {
            stage.consul()
                    .put(
                            "/v1/agent/check/register",
                            check.put("ID", id).put("TTL", "24h").toString());
        } else {
            stage.consul()
                    .put(
                            "/v1/catalog/register",
                            onNode(instance.node())
                                    .set("Check", check.put("CheckID", id))
                                    .toString());
        }
    }

    public void removeCheck(String id) {
        String node = stage.consul()
                .get("/v1/health/state/any")
                .valueStream()
                .filter(check -> check.path("CheckID").asText().equals(id))
                .map(check -> check.path("Node").asText())
                .findFirst()
                .orElse(stage.node());
        remove(node, "check", "CheckID", id);
    }

    /** The instance without its checks, as {@link #register} takes it. */
    public static ObjectNode definitionOf(Instance instance) {
        ObjectNode service = instance.json().deepCopy();
        return service.retain("ID", "Address", "Port", "Tags", "Meta", "Weights", "EnableTagOverride")
                .put("Name", instance.service());
    }

    private void registerInCatalog(String node, JsonNode service) {
        ObjectNode copy = service.deepCopy();
        copy.set("Service", copy.remove("Name"));
        stage.consul()
                .put("/v1/catalog/register", onNode(node).set("Service", copy).toString());
    }

    private void remove(String node, String kind, String field, String id) {
        if (isAgent(node)) {
            stage.consul().put("/v1/agent/" + kind + "/deregister/" + id, "");
        } else {
            stage.consul()
                    .put(
                            "/v1/catalog/deregister",
                            Json.object().put("Node", node).put(field, id).toString());
        }
    }

    private boolean isAgent(String node) {
        return node.equals(stage.consul().node());
    }

    private static ObjectNode onNode(String node) {
        return Json.object().put("Node", node).put("Address", "127.0.0.1").put("SkipNodeUpdate", true);
    }
}
