package dev.allocsync.cli.purge;

import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.cli.settings.Settings;
import dev.allocsync.consul.Acl;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.identity.Login;
import dev.allocsync.identity.OperatorLogin;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The client of one purge. With a login method, the purge has a token of its own for as long as it runs. */
final class PurgeSession implements AutoCloseable {
    private final Settings settings;
    private final ConsulClient consul;
    private final boolean mayChange;
    private volatile boolean isAtWork;
    private @Nullable Login login;

    /** @param mayChange false for a dry run, which writes nothing but its login and its logout */
    PurgeSession(Settings settings, boolean mayChange) {
        this.settings = settings;
        this.mayChange = mayChange;
        consul = BadSetting.unless(() -> new ConsulClient(
                settings.consul(), settings.requestTimeout(), new SimpleMeterRegistry(), this::mayWrite));
    }

    ConsulClient open(String clusterId) throws ConsulFailure {
        Optional<String> method = settings.loginMethod();
        if (method.isPresent()) {
            login = new OperatorLogin.Method(method.get(), settings.loginTokenFile(), clusterId).logIn(consul);
            consul.useAsOperatorToken(login.token().asOperators(() -> {}));
        }
        isAtWork = true;
        return consul;
    }

    @Override
    public void close() throws IOException, ConsulFailure {
        isAtWork = false;
        try (consul) {
            if (login != null) {
                new Acl(consul).logout(login.token());
            }
        }
    }

    private boolean mayWrite() {
        return mayChange || !isAtWork;
    }
}
