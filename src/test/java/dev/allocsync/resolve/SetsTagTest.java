package dev.allocsync.resolve;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.model.Desired;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Problem;
import dev.allocsync.model.TagCheck;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SetsTagTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            checks: [{type: tcp, setsTag: a}], enableTagOverride: true       | checks[0].setsTag: works only without enableTagOverride
            checks: [{type: tcp, setsTag: a}], canaryTags: [a]               | checks[0].setsTag: "a" is in the service's tags
            checks: [{type: tcp, setsTag: a}, {type: http, setsTag: a}]      | checks[1].setsTag: "a" is in the service's tags, or set by another
            checks: [{type: tcp, setsTag: "$(label.version)"}], tags: ["1.4"] | checks[0].setsTag: allocation "web-0" gives "1.4", which is in
            checks: [{type: tcp, setsTag: "a, b"}]                           | checks[0].setsTag: "a, b" holds a space
            checks: [{type: tcp, setsTag: a, checkRestart: {limit: 1}}]      | checks[0].checkRestart: works only without setsTag
            """)
    void aMistakeNamesTheField(String fields, String message) {
        assertThat(Specs.service("{name: db, port: http, " + fields + "}")
                        .allProblems()
                        .map(Problem::message))
                .singleElement()
                .asString()
                .startsWith("services[0]." + message);
    }

    @Test
    void theCheckLeavesTheInstanceAsItIsInConsul() {
        Instance plain = Specs.only(Specs.service("{name: db, port: http, checks: [{type: tcp}]}"));
        Desired desired = Specs.service("""
                {name: db, port: http, checks: [
                  {type: tcp, setsTag: "v$(label.version)", initialStatus: passing}, {type: tcp, setsTag: "$(label.none?)"}, {type: tcp}]}""");

        Instance tagged = Specs.only(desired);
        assertThat(tagged.definition()).isEqualTo(plain.definition());
        assertThat(tagged.checks())
                .singleElement()
                .matches(check -> check.id().equals(plain.checks().get(0).id()));
        assertThat(tagged.tagChecks()).extracting(TagCheck::tag).containsExactly("v1.4");
        assertThat(desired.notices())
                .containsExactly("services[0].checks[0].initialStatus: is ignored, since the check only sets a tag");
    }
}
