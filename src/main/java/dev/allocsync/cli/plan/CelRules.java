package dev.allocsync.cli.plan;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.primitives.Booleans;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/** The CRD's CEL rules in Java, by their messages. A test fails when the CRD has a rule that is missing here. */
final class CelRules {
    static final Map<String, Predicate<JsonNode>> BY_MESSAGE = Map.of(
            "set at most one of allocations, podSelector and serviceRef",
            spec -> Booleans.countTrue(
                            !spec.path("allocations").isEmpty(), spec.has("podSelector"), spec.has("serviceRef"))
                    <= 1,
            "canarySelector needs podSelector",
            spec -> !spec.has("canarySelector") || spec.has("podSelector"),
            "must not be empty: set matchLabels or matchExpressions",
            selector -> !selector.path("matchLabels").isEmpty()
                    || !selector.path("matchExpressions").isEmpty(),
            "In and NotIn need values; Exists and DoesNotExist take none",
            requirement ->
                    Set.of("In", "NotIn").contains(requirement.path("operator").asText())
                            != requirement.path("values").isEmpty());

    private CelRules() {}
}
