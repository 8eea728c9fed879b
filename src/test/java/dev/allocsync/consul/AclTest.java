package dev.allocsync.consul;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** With logins in another datacenter. */
class AclTest {
    @AutoClose
    private final StubServer consul = new StubServer();

    @AutoClose
    private final ConsulClient client = StubServer.clientOf(Map.of("ALLOCSYNC_LOGIN_DATACENTER", "Primary"), consul);

    private final Acl acl = new Acl(client);
    private final Token token = Token.ofWorkload("secret", "accessor").orElseThrow();

    @Test
    void aTokenThatHasNotReachedOurDatacenterIsGoneOnlyOnTheIssuersWord() throws ConsulFailure {
        consul.answer("", 403, "ACL not found");
        consul.answer("dc=primary", 200, "{}");
        acl.verify(token);
        assertThat(token.isUsable()).isTrue();

        consul.answer("", 403, "ACL not found");
        assertThatThrownBy(() -> acl.verify(token)).hasMessageContaining("ACL not found");
        assertThat(token.isGone()).isTrue();
    }

    @Test
    void aLocalTokenFromBeforeTheSettingIsStillLoggedOut() throws ConsulFailure {
        consul.answer("", 200, "{}");
        consul.answer("dc=primary", 403, "no valid token ID provided: ACL not found");

        acl.logout(token);

        assertThat(consul.requests).endsWith("/v1/acl/logout?dc=primary", "/v1/acl/logout");
    }

    @Test
    void aLocalTokenWillDoWhereTheLoginsDatacenterIsOurOwn() throws ConsulFailure {
        consul.answer("/catalog/datacenters", 200, "[\"primary\", \"other\"]");
        consul.answer("/login", 200, "{\"AccessorID\": \"accessor\", \"SecretID\": \"secret\", \"Local\": true}");

        assertThat(acl.login("SETTING", "k8s", Token.ANONYMOUS, Map.of()).token())
                .isEqualTo(token);
    }

    @Test
    void aDatacenterThatIsNoNameIsRefused() {
        assertThatThrownBy(() -> ConsulSettings.from(Map.of("ALLOCSYNC_LOGIN_DATACENTER", "dc1&ns=x")))
                .hasMessage("ALLOCSYNC_LOGIN_DATACENTER: \"dc1&ns=x\" is not the name of a datacenter");
    }
}
