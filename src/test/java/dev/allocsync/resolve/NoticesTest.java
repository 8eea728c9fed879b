package dev.allocsync.resolve;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.model.Desired;
import dev.allocsync.source.Caches;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NoticesTest {
    private static List<String> noticesOf(String app, String services) {
        Caches caches = new Caches();
        caches.pod("web-0", "labels: {app: web, version: '1.4'}", "127.0.0.1", true, false);
        caches.pod("web-1", "labels: {app: web}", "127.0.0.2", true, false);
        caches.pod("late", "labels: {app: pending}", "", false, false);
        Desired desired =
                caches.resolve("podSelector: {matchLabels: {app: %s}}\nservices: [%s]".formatted(app, services));
        assertThat(desired.allProblems()).isEmpty();
        return desired.notices();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            wbe | {name: web, port: 1, tags: [$(label.x)]}                    | podSelector: matches no Pod
            web | {name: web}                                                 | services[0].port: is not set, so "web-0" is registered on port 0
            web | {name: web, port: 1, tags: [a, $(label.verison)]}           | services[0].tags[1]: no allocation has "$(label.verison)"
            web | {name: web, port: 1, meta: {a: $(annotation.x)}}            | services[0].meta.a: no allocation has "$(annotation.x)"
            web | {name: web, port: 1, ipFamilies: [IPv6]}                    | services[0].ipFamilies: "web-0" has no IPv6 address
            web | {name: a.b, port: 1}                                        | services[0].name: Consul's DNS cannot serve "a.b"
            web | {name: v$(label.version), port: 1}                          | services: Consul's DNS cannot serve "v1.4"
            web | {name: web, port: 1, checks: [{type: tcp, path: /health}]}  | services[0].checks[0].path: is ignored, since the check's type is tcp
            """)
    void whatIsProbablyNotMeantIsSaid(String app, String services, String notice) {
        assertThat(noticesOf(app, services)).singleElement().asString().startsWith(notice);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            pending | {name: web, tags: [$(label.x)]}
            web     | {name: node_exporter, port: 0}
            web     | {name: web, port: 1, tags: [$(label.version), "$(label.rack?)"], canaryTags: [$(label.track)]}
            web     | {name: web, port: 1, ipFamilies: [IPv6, IPv4]}
            """)
    void whatMayWellBeMeantIsNot(String app, String services) {
        assertThat(noticesOf(app, services)).isEmpty();
    }

    @Test
    void aNameLeavesDnsAfter63CharactersAndConsulAfter255() {
        assertThat(noticesOf("web", "{port: 1, name: " + "a".repeat(63) + "}")).isEmpty();
        assertThat(noticesOf("web", "{port: 1, name: " + "a".repeat(255) + "}"))
                .singleElement()
                .asString()
                .contains("longer than 63");
        assertThat(Specs.service("{name: " + "a".repeat(256) + "}").problems()).hasSize(1);
    }
}
