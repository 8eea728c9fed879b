package dev.allocsync.e2e.rig;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Splitter;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.authorization.v1.SubjectAccessReviewBuilder;
import io.fabric8.kubernetes.api.model.rbac.ClusterRoleBindingBuilder;
import io.fabric8.kubernetes.api.model.rbac.ClusterRoleBuilder;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import io.fabric8.kubernetes.api.model.rbac.PolicyRuleBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;

/** Gives the operator the chart's ServiceAccount, with the rights that the chart grants for its settings. */
public final class Rbac {
    private static final String ACCOUNT = "allocsync";

    // The chart is rendered for these namespaces and the real ones are put in afterwards, so that tests share a
    // rendering.
    private static final String HOME = "home-placeholder";
    private static final String WATCHED = "watched-placeholder";

    private static final Map<JsonNode, Once<List<JsonNode>>> RENDERED = new ConcurrentHashMap<>();

    private Rbac() {}

    /**
     * Returns a kubeconfig with the account's token.
     *
     * @param namespaces the test's own. Even an operator that watches all may request tokens only in these
     */
    static Path grant(Cluster cluster, Map<String, String> settings, List<Namespace> namespaces) {
        String home = settings.get("ALLOCSYNC_HOME_NAMESPACE");
        List<JsonNode> objects =
                RENDERED.computeIfAbsent(valuesFor(settings), values -> new Once<>(() -> render(values))).get().stream()
                        .flatMap(object -> namespaces.stream()
                                .map(namespace ->
                                        object.toString().replace(HOME, home).replace(WATCHED, namespace.name())))
                        .distinct()
                        .map(Json::parse)
                        .toList();
        objects.forEach(object -> cluster.client().resource(object.toString()).serverSideApply());
        Chart.ofKind(objects, ".*Role").forEach(role -> awaitInForce(cluster, home, role));
        return cluster.kubeconfigOf(home, ACCOUNT);
    }

    /** What an install with listed namespaces needs for node ports and the variables of nodes. */
    public static void grantNodes(Stage stage) {
        grantClusterWide(
                stage,
                List.of(new PolicyRuleBuilder()
                        .withApiGroups("")
                        .withResources("nodes")
                        .withVerbs("list", "watch")
                        .build()));
    }

    /** Gives the stage's operator these rights everywhere, beside its Roles. */
    public static void grantClusterWide(Stage stage, List<PolicyRule> rules) {
        String home = stage.operator().setting("ALLOCSYNC_HOME_NAMESPACE");
        ObjectMeta metadata =
                new ObjectMetaBuilder().withName("allocsync-" + home).build();
        KubernetesClient client = stage.cluster().client();
        client.resource(new ClusterRoleBuilder()
                        .withMetadata(metadata)
                        .withRules(rules)
                        .build())
                .serverSideApply();
        client.resource(new ClusterRoleBindingBuilder()
                        .withMetadata(metadata)
                        .addNewSubject("", "ServiceAccount", ACCOUNT, home)
                        .withNewRoleRef("rbac.authorization.k8s.io", "ClusterRole", metadata.getName())
                        .build())
                .serverSideApply();
    }

    private static JsonNode valuesFor(Map<String, String> settings) {
        ObjectNode values = Json.object();
        values.putObject("crd").put("install", false);
        values.set(
                "features",
                Json.of(new TreeSet<>(Splitter.on(',')
                        .omitEmptyStrings()
                        .splitToList(settings.getOrDefault("ALLOCSYNC_FEATURES", "")))));
        if (settings.containsKey("ALLOCSYNC_NAMESPACES")) {
            values.put("clusterId", "any").putArray("namespaces").add(WATCHED);
        }
        if (settings.containsKey("ALLOCSYNC_AUTH_METHOD")) {
            values.putObject("identity")
                    .put("authMethod", "any")
                    .putArray("namespaces")
                    .add(WATCHED);
        }
        if (settings.containsKey("ALLOCSYNC_LOGIN_METHOD")) {
            values.putObject("consul").put("loginMethod", "any");
        }
        return values;
    }

    private static List<JsonNode> render(JsonNode values) {
        return Chart.ofKind(Chart.render(HOME, values.toString()), "ServiceAccount|.*Role|.*RoleBinding");
    }

    /** The authorizer learns of a binding a moment after it is stored. */
    private static void awaitInForce(Cluster cluster, String home, JsonNode role) {
        JsonNode rule = role.at("/rules/0");
        var review = new SubjectAccessReviewBuilder()
                .withNewSpec()
                .withUser("system:serviceaccount:" + home + ":" + ACCOUNT)
                .withNewResourceAttributes()
                .withNamespace(role.at("/metadata/namespace").asText())
                .withGroup(rule.at("/apiGroups/0").asText())
                .withResource(rule.at("/resources/0").asText())
                .withVerb(rule.at("/verbs/0").asText())
                .endResourceAttributes()
                .endSpec()
                .build();
        eventually(() -> assertThat(cluster.client()
                        .authorization()
                        .v1()
                        .subjectAccessReview()
                        .create(review)
                        .getStatus()
                        .getAllowed())
                .isTrue());
    }
}
