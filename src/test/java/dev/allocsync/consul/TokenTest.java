package dev.allocsync.consul;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

class TokenTest {
    private final Token token = Token.ofWorkload("secret", "accessor").orElseThrow();
    private final List<String> sent = new CopyOnWriteArrayList<>();

    @Test
    void aWorkloadsTokenThatTheLeaderDoesNotKnowIsNeverSentAgain() throws ConsulFailure {
        assertThatThrownBy(() -> token.carry(this::notFound, () -> sent.add("write")))
                .hasMessageContaining("ACL not found");

        assertThatThrownBy(() -> token.carry(this::found, () -> sent.add("write")))
                .isInstanceOf(ConsulFailure.class);
        token.end(this::found, () -> sent.add("logout"));
        assertThat(sent).isEmpty();
    }

    @Test
    void aTokenThatOnlyAnotherServerDisownsGetsNothingButItsLogout() throws ConsulFailure {
        token.whenGone(() -> sent.add("callback"));
        assertThatThrownBy(() -> token.carry(this::found, this::notFound)).hasMessageContaining("ACL not found");

        assertThatThrownBy(() -> token.carry(this::found, () -> sent.add("write")))
                .isInstanceOf(ConsulFailure.class);
        token.end(this::found, () -> sent.add("logout"));
        assertThat(sent).containsExactly("callback", "logout");
    }

    @Test
    void aLookupWithNoAnswerMeansThatNothingWasSent() {
        Token.Request<Boolean> unanswered = () -> {
            throw new ConsulFailure(ConsulFailure.Kind.UNAVAILABLE, "timed out");
        };

        assertThatThrownBy(() -> token.carry(unanswered, () -> sent.add("write")))
                .isInstanceOfSatisfying(
                        ConsulFailure.class,
                        failure -> assertThat(failure.kind()).isEqualTo(ConsulFailure.Kind.UNREACHABLE));
        assertThat(sent).isEmpty();
        assertThat(token.isUsable()).isTrue();
    }

    @Test
    void theOperatorsTokenIsTriedAgain() throws ConsulFailure {
        Token operators = Token.parse("test", "secret");
        assertThatThrownBy(() -> operators.carry(this::found, this::notFound)).hasMessageContaining("ACL not found");

        operators.carry(this::found, () -> sent.add("write"));
        assertThat(sent).containsExactly("write");
    }

    @Test
    void afterALogoutWithNoAnswerOnlyAnotherLogoutFollows() throws ConsulFailure {
        assertThatThrownBy(() -> token.end(this::found, () -> {
                    throw new ConsulFailure(ConsulFailure.Kind.UNAVAILABLE, "timed out");
                }))
                .hasMessage("timed out");
        assertThatThrownBy(() -> token.carry(this::found, () -> sent.add("write")))
                .isInstanceOf(ConsulFailure.class);
        assertThat(token.isGone()).isFalse();

        token.end(this::notFound, () -> sent.add("logout"));
        assertThat(token.isGone()).isTrue();
        assertThat(sent).isEmpty();
    }

    @Test
    void aLogoutWaitsForTheRequestUnderWay() throws ConsulFailure, InterruptedException, ExecutionException {
        FutureTask<Boolean> logout = new FutureTask<>(() -> {
            token.end(this::found, () -> sent.add("logout"));
            return true;
        });
        token.carry(this::found, () -> {
            Thread thread = new Thread(logout);
            thread.start();
            while (thread.isAlive() && thread.getState() != Thread.State.WAITING) {
                Thread.onSpinWait();
            }
            return sent.add("write");
        });

        logout.get();
        assertThat(sent).containsExactly("write", "logout");
    }

    private boolean found() {
        return true;
    }

    private boolean notFound() throws ConsulFailure {
        throw new ConsulFailure(ConsulFailure.Kind.DENIED, "Consul answered 403 \"ACL not found\"");
    }

    @Test
    void aDenialSaysWhoseTokenWasRefusedOrThatNoneIsSet() {
        ConsulFailure denial = ConsulFailure.answered(403, "Permission denied").needing("service", "pay", "write");
        Token ofTeam = Token.ofWorkload("secret", "accessor").orElseThrow().heldBy("shop", "cart");

        assertThat(denial.under(Tokens.OPERATORS)).hasMessageContaining("the token needs the rule service \"pay\"");
        assertThat(denial.under(Token.ANONYMOUS).getMessage())
                .contains("no token is set", "CONSUL_HTTP_TOKEN_FILE")
                .doesNotContain("the token needs");
        assertThat(denial.under(ofTeam).getMessage())
                .contains("the token of the ServiceAccount shop/cart was refused", "service \"pay\"")
                .doesNotContain("the token needs");
    }
}
