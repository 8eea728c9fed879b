package dev.allocsync.cli.check;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;

import dev.allocsync.cli.kubernetes.DrainedNodes;
import dev.allocsync.cli.kubernetes.OperatorDeployment;
import dev.allocsync.cli.kubernetes.Operators;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.api.model.authorization.v1.SelfSubjectAccessReviewBuilder;
import io.fabric8.kubernetes.api.model.authorization.v1.SubjectAccessReviewBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import org.jspecify.annotations.Nullable;

/**
 * Asks the API server about each right. A review stores nothing.
 *
 * @param deployment whose ServiceAccount is asked about; null for the user
 */
record RightsCheck(KubernetesClient client, @Nullable OperatorDeployment deployment) {
    Finding of(List<Right> needed) {
        String holder = deployment == null ? "this account" : userOf(deployment);
        Optional<List<Right>> lacking = Operators.ifAllowed(
                () -> needed.parallelStream().filter(right -> !isGranted(right)).toList());
        if (lacking.isEmpty()) {
            return Finding.warning(
                    "you may not ask about the rights of " + holder, "Run helm test, which asks as the operator");
        }
        if (lacking.get().isEmpty()) {
            Finding enough = Finding.ok(holder + " has the " + needed.size() + " rights that these settings need");
            return needed.containsAll(Right.TO_NODES) || Right.TO_NODES.stream().allMatch(this::isGranted)
                    ? enough
                    : Finding.of(List.of(enough, withoutNodes()));
        }
        return Finding.failed(
                        holder + " lacks " + Finding.count(lacking.get().size(), "right"),
                        "Upgrade the chart with values for these settings, or grant:")
                .withCures(lacking.get().stream()
                        .collect(groupingBy(Right::object, LinkedHashMap::new, mapping(Right::verb, joining(","))))
                        .entrySet()
                        .stream()
                        .map(verbs -> verbs.getValue() + " " + verbs.getKey()));
    }

    /** An install with listed namespaces may do without them, until someone drains one. */
    private Finding withoutNodes() {
        SortedMap<String, String> drained = DrainedNodes.in(client);
        return drained.isEmpty()
                ? Finding.ok("to drain a Node, it would need the chart's readNodes")
                : Finding.failed(
                        "it may not read Nodes, so it ignores the drain of " + Text.quote(drained.firstKey())
                                + (drained.size() == 1 ? "" : " and " + (drained.size() - 1) + " more"),
                        "Upgrade the chart with readNodes=true, or grant list,watch nodes in the cluster and restart the operator");
    }

    private boolean isGranted(Right right) {
        var reviews = client.authorization().v1();
        if (deployment == null) {
            return reviews.selfSubjectAccessReview()
                    .create(new SelfSubjectAccessReviewBuilder()
                            .withNewSpec()
                            .withResourceAttributes(right.attributes())
                            .endSpec()
                            .build())
                    .getStatus()
                    .getAllowed();
        }
        return reviews.subjectAccessReview()
                .create(new SubjectAccessReviewBuilder()
                        .withNewSpec()
                        .withUser(userOf(deployment))
                        .withGroups(
                                "system:authenticated",
                                "system:serviceaccounts",
                                "system:serviceaccounts:" + deployment.namespace())
                        .withResourceAttributes(right.attributes())
                        .endSpec()
                        .build())
                .getStatus()
                .getAllowed();
    }

    private static String userOf(OperatorDeployment deployment) {
        return "system:serviceaccount:" + deployment.namespace() + ":"
                + requireNonNullElse(deployment.pod().getServiceAccountName(), "default");
    }
}
