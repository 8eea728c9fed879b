package dev.allocsync.resolve;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Strings;
import com.google.common.net.HostAndPort;
import dev.allocsync.model.Check;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Resolved;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ResolverTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {name: a/../b}                                             | services[0].name: "a/../b" is not 1 to 255
            {name: my service}                                         | services[0].name: "my service" is not 1 to 255
            {name: Consul}                                             | services[0].name: "Consul" is a reserved name
            {name: "v$(label.sharp)"}                                  | services[0].name: allocation "web-0" gives "vc#", which is not
            {name: web, port: htp}                                     | services[0].port: allocation "web-0" has no port "htp" (it has: admin, http)
            {name: web, port: "70000"}                                 | services[0].port: 70000 is not a port
            {name: web, tags: [a, "$(pod.name)"]}                      | services[0].tags[1]: "$(pod.name)" is not a variable
            {name: web, meta: {consul-x: a}}                           | services[0].meta: the key "consul-x" is reserved
            {name: web, canaryMeta: {"a b": c}}                        | services[0].canaryMeta: the key "a b" is not
            {name: web, address: "127.1"}                              | services[0].address: "127.1" is not an IP address
            {name: web, address: a.test, addressMode: host}            | services[0].address: works only with addressMode auto
            {name: web, taggedAddresses: {wan: "a:99999"}}             | services[0].taggedAddresses.wan: "a:99999" is not host
            {name: web}, {name: WEB}                                   | services[1]: has the same name and port as services[0]
            {name: web-0}, {name: "$(allocation.name)"}                | services[1]: allocation "web-0" gives it the same name and port
            {name: web, checks: [{type: tcp}]}                         | services[0].checks[0].port: is required
            {name: web, port: 1, checks: [{type: tcp, timeout: 99ms}]} | services[0].checks[0].timeout: "99ms" is shorter than 100ms
            {name: web, port: 1, checks: [{type: tcp, interval: 9999999h}]}        | services[0].checks[0].interval: "9999999h" is longer
            {name: web, port: 1, checks: [{type: http, path: "http://other/x"}]}   | services[0].checks[0].path: "http://other/x" names a host
            {name: web, port: 1, checks: [{type: http, header: {A: ["$(label.evil)"]}}]} | services[0].checks[0].header.A[0]: allocation "web-0" gives
            {name: web, port: 1, checks: [{type: tcp, name: a}, {type: http, name: a}]}  | services[0].checks[1].name: another check
            {name: web, checks: [{type: script, command: x}]}          | services[0].checks[0].type: script works only with podSelector
            {name: web, port: 1, address: 127.0.1.1, checks: [{type: tcp}]}        | services[0].checks[0]: allocation "web-0" would be probed at 127.0.1.1
            """)
    void aMistakeIsNamedByItsFieldAndHoldsTheAllocation(String service, String message) {
        Desired desired = Specs.service(service);

        assertThat(desired.allProblems()).singleElement().satisfies(problem -> {
            assertThat(problem.reason()).isEqualTo(Reason.INVALID_SPEC);
            assertThat(problem.message()).startsWith(message);
        });
        assertThat(desired.instances()).isEmpty();
        assertThat(desired.allocations()).allMatch(Resolved::held);
    }

    @Test
    void allMistakesAreFoundWithoutAnyAllocation() {
        assertThat(Specs.resolve("services: [{name: a., tags: [\"$(node.x)\"]}, {name: c, port: \"-1\"}]")
                        .allProblems())
                .hasSize(3);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            $(workload.namespace)/$(workload.name) | shop/web
            $(allocation.address):$(port.admin)    | 127.0.0.1:9090
            v$(label.version)$(label.missing)      | v1.4
            ${1} $(date) $$(label.version) $(      | ${1} $(date) $(label.version) $(
            $(label.again)                         | $(allocation.name)
            """)
    void variablesExpandOnceAndTheRestIsText(String tag, String expanded) {
        assertThat(Specs.only(Specs.service("{name: web, tags: ['$(label.missing)', '" + tag + "']}"))
                        .definition()
                        .tags())
                .containsExactly(expanded);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            port: http, addressMode: driver  |                      | 127.0.0.2:80   | 127.0.0.1:8080
            port: inner, addressMode: driver |                      | 127.0.0.2:81   | 127.0.0.2:81
            port: 99, addressMode: driver    |                      | 127.0.0.2:99   | 127.0.0.2:99
            port: http                       | addressMode: driver  | 127.0.0.1:8080 | 127.0.0.2:80
            port: http, address: 127.0.0.7   | port: admin          | 127.0.0.7:8080 | 127.0.0.7:9090
            port: http, address: 127.0.0.7   | addressMode: host    | 127.0.0.7:8080 | 127.0.0.1:8080
            port: http, address: "0:0::1"    |                      | [::1]:8080     | [::1]:8080
            """)
    void addressesFollowTheModes(String service, String check, String advertised, String probed) {
        Instance instance = Specs.only(Specs.service(
                "{name: web, %s, checks: [{type: tcp, %s}]}".formatted(service, Strings.nullToEmpty(check))));

        assertThat(HostAndPort.fromParts(
                        instance.definition().address(), instance.definition().port()))
                .hasToString(advertised);
        assertThat(((Probe.Tcp) instance.checks().get(0).probe()).target().authority())
                .isEqualTo(probed);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {
                "status?x=a|b; /status?x=a|b",
                "/a b#c; /a%20b",
                "/#/home; /",
                "/a?b#c?d; /a?b",
                "/$(label.sharp)/$(label.a#b)x#y; /c%23/x",
                "/é/100%/%41; /%C3%A9/100%25/%41",
                "@other/x; /@other/x"
            })
    void aPathStaysAPath(String given, String sent) {
        Check check = Specs.only(Specs.service("{name: web, port: 1, checks: [{type: http, path: '" + given + "'}]}"))
                .checks()
                .get(0);

        assertThat(((Probe.Http) check.probe()).path()).isEqualTo(sent);
    }

    @Test
    void aFragmentOrDisableRedirectsGivesAnIdOfItsOwnAndTlsSkipVerifyOnPlainHttpDoesNot() {
        Check plain = httpChecks("{type: http}").get(0);
        Check skipping = httpChecks("{type: http, tlsSkipVerify: true}").get(0);

        assertThat(httpChecks("{type: http, path: '/#/home'}, {type: http}")
                        .get(1)
                        .id())
                .isEqualTo(plain.id());
        assertThat(httpChecks("{type: http, disableRedirects: true}").get(0).id())
                .isNotEqualTo(plain.id());
        assertThat(skipping.id()).isEqualTo(plain.id());
        assertThat(((Probe.Http) skipping.probe()).tls()).isEqualTo(new Probe.Tls(false, true, ""));
    }

    private static List<Check> httpChecks(String checks) {
        return Specs.only(Specs.service("{name: web, port: 1, checks: [" + checks + "]}"))
                .checks();
    }

    @Test
    void namesThatDifferOnlyInPunctuationOrFarBackGetDifferentIds() {
        String stem = "x".repeat(100);
        Desired desired =
                Specs.service("{name: a-b}, {name: a_b}, {name: a.b}, {name: %s1}, {name: %s2}".formatted(stem, stem));

        assertThat(desired.instances().map(Instance::id)).hasSize(5).doesNotHaveDuplicates();
    }

    @Test
    void notesGiveACheckAnotherId() {
        Check noted = httpChecks("{type: http, notes: 'Ask $(allocation.name) in $(cluster.id)'}")
                .get(0);

        assertThat(noted.notes()).isEqualTo("Ask web-0 in c1");
        assertThat(noted.id()).isNotEqualTo(httpChecks("{type: http}").get(0).id());
    }

    @Test
    void aPairThatIsOneOptionalVariableIsLeftOutWhereThatIsAbsent() {
        Definition definition = Specs.only(Specs.service("""
                {name: web, taggedAddresses: {wan: "$(label.wan?)"},
                 meta: {a: "$(label.version?)", b: "$(label.rack?)", c: "$(label.rack)", d: "r$(label.rack?)"}}""")).definition();

        assertThat(definition.meta())
                .containsAllEntriesOf(Map.of("a", "1.4", "c", "", "d", "r"))
                .doesNotContainKey("b");
        assertThat(definition.taggedAddresses()).isEmpty();
    }

    @Test
    void unnamedChecksGetNamesAndIdsOfTheirOwn() {
        List<Check> checks = Specs.only(Specs.service(
                        "{name: web, port: 1, checks: [{type: tcp}, {type: tcp}, {type: tcp, name: tcp check}]}"))
                .checks();

        assertThat(checks).extracting(Check::name).containsExactly("tcp check 2", "tcp check 3", "tcp check");
        assertThat(checks).extracting(Check::id).doesNotHaveDuplicates();
    }

    @Test
    void checkRestartTakesTheServicesDefaultsFieldByField() {
        Instance instance = Specs.only(
                Specs.service(
                        "{name: web, port: 1, checkRestart: {limit: 3, grace: 5s},"
                                + " checks: [{type: tcp, interval: 100ms, checkRestart: {ignoreWarnings: true}}, {type: http, checkRestart: {limit: 0}}]}"));

        assertThat(instance.checks())
                .extracting(Check::restart)
                .containsExactly(new Check.Restart(Duration.ofMillis(200), Duration.ofSeconds(5), true), null);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            1000 | 21 | tags: []                               | more than 20,000 instances
            501  | 1  | checks: [{type: tcp, interval: 100ms}] | more than 5,000 probes a second
            1000 | 1  | tags: [BIG]                            | more than 32 MiB
            1    | 1  | tags: [BIG, BIG]                       | over 64 KiB
            """)
    void aWorkloadOverALimitKeepsWhatItHas(int allocations, int services, String fields, String message) {
        Desired desired = Specs.resolve("allocations: [%s]\nservices: [%s]"
                .formatted(
                        IntStream.range(0, allocations)
                                .mapToObj(i -> "{name: a" + i + ", address: 127.0.0.1}")
                                .collect(joining(", ")),
                        IntStream.range(0, services)
                                .mapToObj(i -> "{name: s" + i + ", port: 1, "
                                        + fields.replace("BIG", "x".repeat(40_000)) + "}")
                                .collect(joining(", "))));

        assertThat(desired.allProblems().map(Problem::message))
                .singleElement()
                .asString()
                .contains(message);
        assertThat(desired.allocations())
                .hasSize(allocations)
                .allMatch(resolved -> resolved.held() && resolved.instances().isEmpty());
    }
}
