package dev.allocsync.resolve;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Install;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Policy;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.ApiJson;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PolicyTest {
    private static final Policy DEFAULTS = new Policy(
            List.of("k8s", "ns-$(workload.namespace)", "$(label.rack?)"),
            Map.of("team", "$(workload.namespace)", "rack", "$(label.rack?)"),
            Map.of(),
            "");
    private static final Policy NAMES = new Policy(
            List.of(),
            Map.of(),
            Map.of(
                    "shop", List.of("cart", "Store-*", "a*b*ba"),
                    "none", List.of(),
                    "*", List.of("$(workload.namespace)-*")),
            "");

    @Test
    void defaultsJoinTheServicesOwnTagsAndMetaAlsoOnACanary() {
        List<Definition> both = resolve(DEFAULTS, "shop", """
                        {name: web, tags: [v1, k8s], meta: {team: own}, canaryTags: [v2], canaryMeta: {track: new}}""")
                .instances()
                .map(Instance::definition)
                .toList();

        assertThat(both.get(0).tags()).containsExactly("v1", "k8s", "ns-shop", "r1");
        assertThat(both.get(0).meta()).containsEntry("team", "own").containsEntry("rack", "r1");
        assertThat(both.get(1).tags()).containsExactly("v2", "k8s", "ns-shop");
        assertThat(both.get(1).meta())
                .containsEntry("team", "shop")
                .containsEntry("track", "new")
                .doesNotContainKey("rack");
    }

    @Test
    void aServiceWithNoRoomForDefaultMetaGoesWithoutAndSaysSo() {
        String full = IntStream.range(0, 56).mapToObj(i -> "k" + i + ": v").collect(joining(", "));

        Desired desired = resolve(DEFAULTS, "shop", "{name: web, meta: {" + full + "}}");

        assertThat(desired.instances())
                .hasSize(2)
                .noneMatch(one -> one.definition().meta().containsKey("team"));
        assertThat(desired.notices()).contains("services[0].meta: leaves no room for the install's default \"team\"");
    }

    @ParameterizedTest
    @CsvSource({
        "shop, cart, true",
        "shop, CART, true",
        "shop, cart2, false",
        "shop, store-eu, true",
        "shop, my-store-eu, false",
        "shop, shop-web, false",
        "shop, abba, true",
        "shop, aba, false",
        "none, none-web, false",
        "bank, bank-web, true",
        "bank, cart, false"
    })
    void aNamespaceGetsItsOwnNamesOrElseThoseForAllOthers(String namespace, String name, boolean isAllowed) {
        Desired desired = resolve(NAMES, namespace, "{name: " + name + "}");

        assertThat(desired.instances()).hasSize(isAllowed ? 2 : 0);
        assertThat(desired.allProblems())
                .hasSize(isAllowed ? 0 : 1)
                .allMatch(problem -> problem.reason() == Reason.NAME_NOT_ALLOWED);
    }

    @Test
    void aNameFromAVariableIsJudgedOnEachAllocation() {
        Desired desired = resolve(NAMES, "shop", "{name: $(allocation.name)}");

        assertThat(desired.instances()).map(one -> one.definition().name()).containsExactly("cart");
        assertThat(desired.allProblems())
                .map(Problem::message)
                .containsExactly("services[0].name: \"payments\" is not among the names that ALLOCSYNC_SERVICE_NAMES"
                        + " gives the namespace shop (cart, store-*, a*b*ba)");
    }

    private static Desired resolve(Policy policy, String namespace, String service) {
        WorkloadSpec spec = ApiJson.SERIALIZATION.unmarshal("""
                allocations:
                  - {name: cart, address: 127.0.0.1, labels: {rack: r1}}
                  - {name: payments, address: 127.0.0.2, canary: true}
                services: [%s]
                """.formatted(service), WorkloadSpec.class);
        Install install = new Install("c1", Specs.INSTALL.checkTargets(), Set.of(), policy);
        return new Resolver(install, new WorkloadKey(namespace, "web"), spec).resolve(Allocation.listedIn(spec));
    }
}
