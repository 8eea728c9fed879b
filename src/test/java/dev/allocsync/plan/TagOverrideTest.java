package dev.allocsync.plan;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Entry;
import dev.allocsync.resolve.Specs;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TagOverrideTest {
    private static final String DB = "name: db, port: 1, tags: [replica]";

    private final Catalog catalog = new Catalog();

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            name: db, port: 1, tags: [replica], checks: [{type: tcp}]             | primary
            name: db, port: 1, tags: [replica], meta: {a: b}                      | primary
            name: db, port: 1, tags: [replica], weights: {passing: 5, warning: 0} | primary
            name: db, port: 1, tags: [replica], taggedAddresses: {wan: 127.0.0.2} | primary
            name: db, port: 1, tags: [replica], address: 127.0.0.3                | primary
            name: db, port: 1, tags: [replica], canaryTags: [new]                 | primary
            name: DB, port: 1, tags: [replica]                                    | primary
            name: sql, port: 1, tags: [replica], meta: {a: b}                     | primary
            name: db, port: 2, tags: [replica]                                    | primary
            name: sql, port: 2, tags: [replica]                                   | replica
            name: sql, port: 1, tags: [replica], address: 127.0.0.3               | replica
            name: db, port: 1, tags: [standby]                                    | standby
            name: db, port: 1, tags: [standby], meta: {a: b}                      | standby
            name: sql, port: 1, tags: [standby]                                   | standby
            """)
    void tagsStandUntilTheSpecsTagsChange(String edited, String tag) {
        catalog.sync(overridable(DB));
        override("db", "primary");

        catalog.sync(overridable(edited));

        assertThat(catalog.only().definition().tags()).containsExactly(tag);
        assertThat(catalog.plan(overridable(edited)).isEmpty()).isTrue();
    }

    @Test
    void tagsOutlastOneEditAfterAnother() {
        catalog.sync(overridable("name: db, port: 1"));
        override("db", "primary");

        for (String more : List.of(", meta: {a: b}", ", address: 127.0.0.3", ", weights: {warning: 0}", "")) {
            catalog.sync(overridable("name: db, port: 1" + more));
            assertThat(catalog.only().definition().tags()).as(more).containsExactly("primary");
        }
    }

    @ParameterizedTest
    @CsvSource({"true, false", "false, true"})
    void switchingOverrideBringsTheSpecsTags(boolean before, boolean after) {
        catalog.sync(Specs.service("{" + DB + ", enableTagOverride: " + before + "}"));
        override("db", "primary");

        catalog.sync(Specs.service("{" + DB + ", enableTagOverride: " + after + "}"));

        assertThat(catalog.only().definition().tags()).containsExactly("replica");
    }

    @ParameterizedTest
    @ValueSource(strings = {"{}", "{wan_ipv4: 127.0.0.1}", "{wan_ipv4: 127.0.0.1, lan_ipv4: 127.0.0.1}"})
    void theAddressesThatAnAgentAddsDoNotCountAsAnEdit(String given) {
        catalog.sync(overridable(DB + ", taggedAddresses: " + given));
        override("db", "primary");
        Entry entry = catalog.only();
        Definition.TaggedAddress own = new Definition.TaggedAddress("127.0.0.1", 1);
        catalog.put(withAddresses(entry, Map.of("lan_ipv4", own, "wan_ipv4", own)));

        catalog.sync(overridable(DB + ", meta: {a: b}"));

        assertThat(catalog.only().definition().tags()).containsExactly("primary");
    }

    @Test
    void aFurtherServiceOnThePortTakesNoTags() {
        catalog.sync(overridable(DB));
        override("db", "primary");

        catalog.sync(overridable(DB, "name: sql, port: 1, tags: [replica]"));

        assertThat(tagsByName()).isEqualTo(Map.of("db", List.of("primary"), "sql", List.of("replica")));
    }

    @Test
    void servicesOnOnePortFollowTheirNamesAndNeverGuess() {
        String service = "name: %s, port: %d, tags: [replica]";
        catalog.sync(overridable(service.formatted("a", 1), service.formatted("b", 1)));
        override("a", "first");
        override("b", "second");

        catalog.sync(overridable(service.formatted("a", 2), service.formatted("b", 2)));
        assertThat(tagsByName()).isEqualTo(Map.of("a", List.of("first"), "b", List.of("second")));

        catalog.sync(overridable(service.formatted("c", 2), service.formatted("d", 2)));
        assertThat(tagsByName()).isEqualTo(Map.of("c", List.of("replica"), "d", List.of("replica")));
    }

    @Test
    void aMoveTakesTheTagsAlong() {
        catalog.sync(overridable(DB));
        override("db", "primary");
        catalog.leaving = entry -> true;

        Change.Register move = registration(DB + ", meta: {a: b}");

        assertThat(move.isMove()).isTrue();
        assertThat(move.entry().definition().tags()).containsExactly("primary");
    }

    @Test
    void aWriteTakesTagsThatWereSetAfterItWasPlannedEvenByAToolThatDropsFields() {
        catalog.sync(overridable(DB + ", taggedAddresses: {wan: 127.0.0.2}"));
        Change.Register rename = registration("name: sql, port: 1, tags: [replica]");
        override("db", "primary");

        Change.Register written = rename.withTagsOf(withAddresses(catalog.only(), Map.of()));

        assertThat(written.entry().definition().tags()).containsExactly("primary");
    }

    private Change.Register registration(String service) {
        return Iterables.getOnlyElement(catalog.plan(overridable(service)).registrations());
    }

    private static Desired overridable(String... services) {
        return Specs.service(
                "{enableTagOverride: true, " + String.join("}, {enableTagOverride: true, ", services) + "}");
    }

    private void override(String service, String tag) {
        catalog.change(entry -> entry.definition().name().equals(service)
                ? entry.withDefinition(entry.definition().withTags(List.of(tag)))
                : entry);
    }

    private Map<String, List<String>> tagsByName() {
        Map<String, List<String>> tags = new HashMap<>();
        catalog.entries()
                .forEach(entry ->
                        tags.put(entry.definition().name(), entry.definition().tags()));
        return tags;
    }

    private static Entry withAddresses(Entry entry, Map<String, Definition.TaggedAddress> addresses) {
        Definition old = entry.definition();
        return entry.withDefinition(
                new Definition(old.name(), old.address(), old.port(), old.tags(), old.meta(), true, 1, 1, addresses));
    }
}
