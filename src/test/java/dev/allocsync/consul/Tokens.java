package dev.allocsync.consul;

/** Lets the model of Consul do to a token what only the client can. */
public final class Tokens {
    public static final Token OPERATORS = Token.parse("test", "operator");

    private Tokens() {}

    public static void end(Token token) {
        try {
            token.end(() -> true, () -> true);
        } catch (ConsulFailure impossible) {
            throw new AssertionError(impossible);
        }
    }
}
