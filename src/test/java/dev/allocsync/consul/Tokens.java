package dev.allocsync.consul;

/** Lets the model of Consul do to a token what only the client can. */
public final class Tokens {
    private Tokens() {}

    public static void end(Token token) {
        try {
            token.end(() -> true, () -> true);
        } catch (ConsulFailure impossible) {
            throw new AssertionError(impossible);
        }
    }
}
