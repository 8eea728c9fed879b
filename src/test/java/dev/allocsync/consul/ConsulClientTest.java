package dev.allocsync.consul;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConsulClientTest {
    private static final Map<String, String> FAR = Map.of("dc", "far");

    @AutoClose
    private final StubServer first = new StubServer();

    @AutoClose
    private final StubServer second = new StubServer();

    @AutoClose
    private final ConsulClient client = StubServer.clientOf(Map.of(), first, second);

    @Test
    void aWriteThatOneServerTurnsAwayGoesToTheOtherAtOnce() throws ConsulFailure {
        first.answer("", 429, "rate limit exceeded, try again later or against a different server");
        second.answer("", 200, "{}");

        write();
        write();

        assertThat(first.requests).hasSize(1);
        assertThat(second.requests).hasSize(2);
    }

    @Test
    void aWriteThatAllTurnAwayIsTriedOnceWithEachAndCannotLandLate() {
        first.answer("", 429, "slow down");
        second.answer("", 429, "slow down");

        assertFails(this::write, ConsulFailure.Kind.UNREACHABLE);
        assertThat(first.requests).hasSize(1);
        assertThat(second.requests).hasSize(1);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            200 | [{"Allow": true}]    | true
            200 | [{"Allow": false}]   | false
            401 | ACL support disabled | true
            403 | Forbidden by proxy   | true
            """)
    void aNodeMayBeWrittenUnlessConsulSaysNo(int status, String body, boolean may) throws ConsulFailure {
        first.answer("/acl/authorize", status, body);

        assertThat(client.mayWriteNode("allocsync-west")).isEqualTo(may);
    }

    @Test
    void theLeadersLimitChangesNoServerAndCannotLandLate() {
        first.answer(
                "",
                503,
                "rpc error making call: rate limit exceeded for operation that can only be performed by the leader, try again later");

        assertFails(this::write, ConsulFailure.Kind.UNREACHABLE);
        assertFails(this::write, ConsulFailure.Kind.UNREACHABLE);
        assertThat(second.requests).isEmpty();
    }

    @Test
    void aProxys503LeavesTheWriteInDoubtAndTheServerBehind() throws ConsulFailure {
        first.answer("", 503, "upstream connect error or disconnect/reset before headers");
        second.answer("", 200, "{}");

        assertFails(this::write, ConsulFailure.Kind.UNAVAILABLE);
        assertThat(second.requests).isEmpty();
        write();
        assertThat(second.requests).hasSize(1);
    }

    @ParameterizedTest
    @CsvSource({"0, hung up", "500, No cluster leader", "429, rate limit exceeded", "504, timed out", "200, []"})
    void theTroubleOfAnotherDatacenterIsNotThatOfTheServer(int status, String body) throws ConsulFailure {
        first.answer("", 200, "{}");
        first.answer("dc=far", status, body, Map.of("X-Consul-KnownLeader", "false"));

        assertThatThrownBy(() -> client.watch("/v1/catalog/services", FAR, 0, abort -> {}))
                .isInstanceOf(ConsulFailure.class);
        write();

        assertThat(second.requests).isEmpty();
    }

    @Test
    void aServerThatIsDownIsLeftWhateverTheDatacenter() throws ConsulFailure {
        first.close();
        second.answer("", 200, "[]");

        assertThat(client.get("/v1/catalog/nodes", FAR, Token.ANONYMOUS).body()).isEqualTo("[]");
    }

    @Test
    void aDatacenterThatHasNotHeardOfATokenDoesNotEndIt() {
        Token token = Token.ofWorkload("secret", "accessor").orElseThrow();
        first.answer("/token/self", 200, "{}");
        first.answer("dc=far", 403, "ACL not found");

        assertFails(() -> client.get("/v1/catalog/nodes", FAR, token), ConsulFailure.Kind.DENIED);
        assertThat(token.isUsable()).isTrue();
    }

    @ParameterizedTest
    @CsvSource({
        "200, {}, true",
        "403, Permission denied: token lacks permission 'operator:read', true",
        "404, '', false",
        "403, Forbidden by the proxy, false",
        "502, Bad Gateway, false"
    })
    void withoutItsHeaderARecentConsulIsKnownByARoute(int status, String body, boolean isRecent) {
        first.answer(ConditionalWrites.ROUTE_OF_1_9, status, body);

        client.checkConditionalWrites();

        assertThat(client.hasConditionalWrites()).isEqualTo(isRecent);
    }

    @Test
    void neitherAHeaderThatGoesMissingNorAnOutageTurnsConditionalWritesOff() throws ConsulFailure {
        first.answer("", 200, "{}", Map.of("X-Consul-Default-ACL-Policy", "deny"));
        write();
        client.checkConditionalWrites();
        assertThat(first.requests).hasSize(1);

        first.answer("", 200, "{}");
        first.answer(ConditionalWrites.ROUTE_OF_1_9, 500, "rpc error: EOF");
        write();
        client.checkConditionalWrites();

        assertThat(first.requests).contains(ConditionalWrites.ROUTE_OF_1_9);
        assertThat(client.hasConditionalWrites()).isTrue();
    }

    private ConsulClient.Reply write() throws ConsulFailure {
        return client.put("/v1/txn", new byte[0], Token.ANONYMOUS);
    }

    private static void assertFails(Token.Request<?> request, ConsulFailure.Kind kind) {
        assertThatThrownBy(request::send)
                .isInstanceOfSatisfying(
                        ConsulFailure.class,
                        failure -> assertThat(failure.kind()).isEqualTo(kind));
    }
}
