package dev.allocsync.e2e.faults;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.allocsync.e2e.rig.Json;
import java.util.List;

/** An edit under which no allocation passes. The operator must hold it, so the oracle goes on expecting the spec before it. */
enum Mistake {
    MISTYPED_SELECTOR,
    CHECK_OF_A_CLOSED_PORT,
    DEAD_ADDRESSES,
    NEW_NAMES_AT_DEAD_ADDRESSES;

    static List<Mistake> possibleIn(App app) {
        return app.pods()
                ? List.of(MISTYPED_SELECTOR, CHECK_OF_A_CLOSED_PORT)
                : List.of(CHECK_OF_A_CLOSED_PORT, DEAD_ADDRESSES, NEW_NAMES_AT_DEAD_ADDRESSES);
    }

    String spoil(App app, Targets targets) {
        ObjectNode spec = (ObjectNode) Json.parse(app.spec(targets.ports()));
        switch (this) {
            case MISTYPED_SELECTOR ->
                spec.withObject("/podSelector/matchLabels").put("app", "mistyped");
            case CHECK_OF_A_CLOSED_PORT ->
                spec.withArray("/services/0/checks")
                        .addObject()
                        .put("name", "closed")
                        .put("type", "tcp")
                        .put("port", targets.closedPort())
                        .put("interval", "1s");
            case DEAD_ADDRESSES ->
                spec.path("allocations").forEach(one -> ((ObjectNode) one).put("address", Targets.DEAD));
            case NEW_NAMES_AT_DEAD_ADDRESSES ->
                spec.path("allocations")
                        .forEach(one -> ((ObjectNode) one)
                                .put("name", one.path("name").asText() + "-new")
                                .put("address", Targets.DEAD));
        }
        return spec.toPrettyString();
    }
}
