package dev.allocsync.consul;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The operator's own token. A token file wins over the variable, and is read again as it changes. A login replaces both. */
final class OperatorToken {
    private static final Logger LOG = LoggerFactory.getLogger(OperatorToken.class);
    private static final String SETTING = "CONSUL_HTTP_TOKEN_FILE";
    private static final long FRESH_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    private final @Nullable Path file;
    private Token token;
    private long readAt = System.nanoTime();
    private boolean complained;

    OperatorToken(ConsulSettings settings) {
        file = settings.tokenFile();
        try {
            Token stored = file == null ? settings.token() : Token.parse(SETTING, Files.readString(file));
            token = stored.isAnonymous() ? settings.token() : stored;
        } catch (IOException unreadable) {
            throw new IllegalArgumentException(SETTING + ": cannot be read as text", unreadable);
        }
    }

    synchronized Token current() {
        if (file != null && System.nanoTime() - readAt > FRESH_NANOS) {
            readAt = System.nanoTime();
            reread(file);
        }
        return token;
    }

    synchronized void replace(Token next) {
        token = next;
    }

    private void reread(Path path) {
        try {
            Token stored = Token.parse(SETTING, Files.readString(path));
            // A file that is being rewritten is empty for a moment.
            if (!stored.isAnonymous() && !stored.equals(token)) {
                token = stored;
                LOG.info("Using the new token in {}", SETTING);
            }
            complained = false;
        } catch (IOException | IllegalArgumentException unreadable) {
            if (!complained) {
                LOG.warn("Keeping the last token: {} cannot be read as one", SETTING);
            }
            complained = true;
        }
    }
}
