package dev.allocsync.consul;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.CharMatcher;
import com.google.common.hash.Hashing;
import dev.allocsync.threads.Uptime;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.jspecify.annotations.Nullable;

/**
 * An ACL token. Its secret goes only to the client and to storage, so it cannot slip into a message. A workload's token
 * also guards its own end: once it is logged out, or unknown to Consul, no request carries it.
 *
 * <p>A server that lags says "ACL not found" of a live token too. So only the leader's word, asked before a request unless it was given within the last second,
 * proves a token gone. One that another server disowns is used no more, but still gets its logout.
 */
public final class Token {
    public static final Token ANONYMOUS = new Token("", "");

    private static final long TRUST_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final String secret;
    private final String mark;
    private final String holder;
    private final ReadWriteLock inFlight = new ReentrantReadWriteLock();
    private final CompletableFuture<Void> disowned = new CompletableFuture<>();
    private final @Nullable ConsulFailure whyMissing;
    private volatile Runnable onDoubt = () -> {};
    private volatile long trustedUntil;
    private volatile boolean gone;
    private volatile boolean leaving;

    public interface Request<T> {
        T send() throws ConsulFailure;
    }

    private Token(String secret, String mark) {
        this(secret, mark, "", null);
    }

    private Token(String secret, String mark, String holder, @Nullable ConsulFailure whyMissing) {
        this.holder = holder;
        this.secret = secret;
        this.mark = mark;
        this.whyMissing = whyMissing;
    }

    /** Stands in while the operator's login fails. A request under it fails too, where an anonymous one might be shown nothing. */
    public static Token missing(ConsulFailure why) {
        return new Token("", "", "", why);
    }

    /**
     * The token of a login, for use as the operator's own.
     *
     * @param onDoubt called whenever a server says that it does not have the token. It must not block
     */
    public Token asOperators(Runnable onDoubt) {
        Token own = new Token(secret, "");
        own.onDoubt = onDoubt;
        return own;
    }

    /** @param source what to blame if the text cannot be a token */
    public static Token parse(String source, String text) {
        String secret = CharMatcher.whitespace().or(CharMatcher.is('\uFEFF')).trimFrom(text);
        if (!CharMatcher.inRange(' ', '~').matchesAllOf(secret)) {
            throw new IllegalArgumentException(source + ": must be one line of printable ASCII");
        }
        return new Token(secret, "");
    }

    /** The token of a login; empty if the texts cannot be one. */
    public static Optional<Token> ofWorkload(String secret, String accessor) {
        boolean plausible = !secret.isEmpty()
                && !accessor.isEmpty()
                && CharMatcher.inRange('!', '~').matchesAllOf(secret);
        return plausible ? Optional.of(new Token(secret, markOf(accessor))) : Optional.empty();
    }

    /** For one that has just been issued or read. Messages then name its ServiceAccount, unless that is empty. */
    public Token heldBy(String namespace, String account) {
        return account.isEmpty() ? this : new Token(secret, mark, namespace + "/" + account, null);
    }

    /** Empty for the operator's. */
    String holder() {
        return holder;
    }

    static String markOf(String accessor) {
        return Hashing.sha256().hashString(accessor, UTF_8).toString().substring(0, 12);
    }

    /** Names a workload's token in the entries that it wrote. Empty for the operator's. */
    public String mark() {
        return mark;
    }

    public boolean isUsable() {
        return !leaving && !gone && !disowned.isDone();
    }

    /** Whether Consul's leader has said that it does not have this workload's token. */
    public boolean isGone() {
        return gone;
    }

    /** Calls back once any server has said that it does not have the token. The callback must not block. */
    public void whenGone(Runnable callback) {
        CompletableFuture<Void> unused = disowned.thenRun(callback);
    }

    /** For the Secret that keeps it, and nothing else. */
    public byte[] toStored() {
        return secret.getBytes(US_ASCII);
    }

    /**
     * The operator's token is sent whatever Consul last said of it, since nothing could replace it.
     *
     * @param lookup asks Consul's leader for this token, and comes before the request unless one has just succeeded
     */
    <T> T carry(Request<?> lookup, Request<T> request) throws ConsulFailure {
        return mark.isEmpty()
                ? request.send()
                : whileUsable(() -> {
                    try {
                        if (Uptime.now() >= trustedUntil) {
                            believe(lookup);
                            trustedUntil = Uptime.now() + TRUST_NANOS;
                        }
                    } catch (ConsulFailure failure) {
                        // The request itself was not sent, so it cannot land late.
                        throw failure.isOutage()
                                ? new ConsulFailure(ConsulFailure.Kind.UNREACHABLE, failure.getMessage())
                                : failure;
                    }
                    return request.send();
                });
    }

    /** Sends the lookup alone. */
    <T> T lookUp(Request<T> lookup) throws ConsulFailure {
        return mark.isEmpty() ? lookup.send() : whileUsable(() -> believe(lookup));
    }

    /** Sends the logout after the requests under way. If it fails, only another logout may follow. */
    void end(Request<?> lookup, Request<?> logout) throws ConsulFailure {
        leaving = true;
        inFlight.writeLock().lock();
        try {
            if (!gone) {
                believe(lookup);
                logout.send();
            }
        } catch (ConsulFailure failure) {
            if (!failure.isTokenGone()) {
                throw failure;
            }
        } finally {
            inFlight.writeLock().unlock();
        }
        gone = true;
        disowned.complete(null);
    }

    private <T> T whileUsable(Request<T> request) throws ConsulFailure {
        // Asked before the lock too, so that nothing waits behind a logout.
        requireUsable();
        inFlight.readLock().lock();
        try {
            requireUsable();
            return request.send();
        } catch (ConsulFailure failure) {
            if (failure.isTokenGone()) {
                disowned.complete(null);
            }
            throw failure;
        } finally {
            inFlight.readLock().unlock();
        }
    }

    private <T> T believe(Request<T> lookup) throws ConsulFailure {
        try {
            return lookup.send();
        } catch (ConsulFailure failure) {
            if (failure.isTokenGone()) {
                gone = true;
            }
            throw failure;
        }
    }

    private void requireUsable() throws ConsulFailure {
        if (!isUsable()) {
            throw new ConsulFailure(ConsulFailure.Kind.DENIED, "the workload's token has ended");
        }
    }

    void requireIssued() throws ConsulFailure {
        if (whyMissing != null) {
            throw whyMissing;
        }
    }

    void doubt() {
        onDoubt.run();
    }

    boolean isAnonymous() {
        return secret.isEmpty();
    }

    String secret() {
        return secret;
    }

    /** Proxies may echo a request's headers. */
    public String redact(String text) {
        return isAnonymous() ? text : text.replace(secret, toString());
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Token token && token.secret.equals(secret);
    }

    @Override
    public int hashCode() {
        return secret.hashCode();
    }

    @Override
    public String toString() {
        return "[token]";
    }
}
