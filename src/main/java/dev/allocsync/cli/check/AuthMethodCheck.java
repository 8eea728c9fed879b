package dev.allocsync.cli.check;

import static java.util.Comparator.comparing;

import com.google.common.base.Strings;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Inspection;
import dev.allocsync.identity.Login;
import dev.allocsync.model.Text;
import java.util.List;
import java.util.Optional;

/** Judges an auth method without logging in. Few tokens may read one, so the logins that the operator has saved tell instead. */
record AuthMethodCheck(Inspection consul, List<Login> saved) {
    private static final String LIFETIME =
            "Give it one, from Consul 1.8 on: consul acl auth-method update -max-token-ttl=24h -name=";

    Finding of(String method) throws ConsulFailure {
        String subject = "the auth method " + Text.quote(method);
        if (!consul.hasAcls()) {
            return Finding.failed(
                    subject + " cannot work, since Consul has no ACLs",
                    "Unset ALLOCSYNC_LOGIN_METHOD and ALLOCSYNC_AUTH_METHOD");
        }
        try {
            Optional<Inspection.AuthMethod> found = consul.authMethod(method);
            if (found.isEmpty()) {
                return Finding.failed(
                        subject + " does not exist", "Create it as docs/identity.md shows, or mend its name");
            }
            String lifetime = Strings.nullToEmpty(found.get().maxTokenTtl());
            Finding lasting = lifetime.isEmpty()
                    ? everlasting(subject, method)
                    : Finding.ok(subject + " gives tokens for " + lifetime);
            return consul.hasBindingRule(method)
                    ? lasting
                    : Finding.of(List.of(
                            lasting,
                            Finding.failed(
                                    "it has no binding rule",
                                    "Create one: consul acl binding-rule create -method=" + method + " ...")));
        } catch (ConsulFailure failure) {
            if (failure.kind() != ConsulFailure.Kind.DENIED) {
                throw failure;
            }
            return fromLogins(subject, method);
        }
    }

    private Finding fromLogins(String subject, String method) {
        return saved.stream()
                .filter(login -> login.method().equals(method) || login.method().startsWith(method + "@"))
                .max(comparing(Login::issuedAt))
                .map(login -> login.renewAt().isPresent()
                        ? Finding.ok(subject + " last gave a token at " + login.issuedAt() + ", with a lifetime")
                        : everlasting(subject, method))
                .orElseGet(() -> Finding.warning(
                        subject + " may not be read, and no saved login shows that it works",
                        "Set CONSUL_HTTP_ADDR, and CONSUL_HTTP_TOKEN to a token with acl = \"read\""));
    }

    private static Finding everlasting(String subject, String method) {
        return Finding.warning(
                subject + " gives tokens with no lifetime, so one that leaks stays valid", LIFETIME + method);
    }
}
