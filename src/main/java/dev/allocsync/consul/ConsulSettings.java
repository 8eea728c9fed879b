package dev.allocsync.consul;

import com.google.common.base.Joiner;
import com.google.common.base.Splitter;
import dev.allocsync.model.Text;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * How to reach Consul, mostly from the variables that its own CLI reads.
 *
 * @param loginDatacenter where logins and logouts go; empty for the datacenter of the addresses
 */
public record ConsulSettings(
        List<URI> addresses, Token token, @Nullable Path tokenFile, Tls tls, Tenancy tenancy, String loginDatacenter) {

    public record Tls(
            boolean verify,
            @Nullable Path caCert,
            @Nullable Path clientCert,
            @Nullable Path clientKey,
            String serverName) {}

    /** @throws IllegalArgumentException naming the variable that is wrong */
    public static ConsulSettings from(Map<String, String> environment) {
        UnaryOperator<String> value = name -> environment.getOrDefault(name, "").strip();
        Tls tls = new Tls(
                flag("CONSUL_HTTP_SSL_VERIFY", value, true),
                file("CONSUL_CACERT", value),
                file("CONSUL_CLIENT_CERT", value),
                file("CONSUL_CLIENT_KEY", value),
                value.apply("CONSUL_TLS_SERVER_NAME"));
        if ((tls.clientCert() == null) != (tls.clientKey() == null)) {
            throw new IllegalArgumentException("CONSUL_CLIENT_CERT and CONSUL_CLIENT_KEY: set both or neither");
        }
        return new ConsulSettings(
                addresses(value.apply("CONSUL_HTTP_ADDR"), flag("CONSUL_HTTP_SSL", value, false)),
                Token.parse("CONSUL_HTTP_TOKEN", value.apply("CONSUL_HTTP_TOKEN")),
                file("CONSUL_HTTP_TOKEN_FILE", value),
                tls,
                Tenancy.from(value),
                datacenter("ALLOCSYNC_LOGIN_DATACENTER", value));
    }

    public ConsulSettings withToken(Token other) {
        return new ConsulSettings(addresses, other, null, tls, tenancy, loginDatacenter);
    }

    /** For messages. */
    public String address() {
        return Joiner.on(", ").join(addresses);
    }

    private static List<URI> addresses(String text, boolean ssl) {
        List<String> given = Splitter.on(',').trimResults().omitEmptyStrings().splitToList(text);
        return (given.isEmpty() ? List.of("127.0.0.1:8500") : given)
                .stream().map(one -> address(one, ssl)).distinct().toList();
    }

    private static URI address(String given, boolean ssl) {
        String withScheme = given.contains("://") ? given : "http://" + given;
        try {
            URI uri = new URI(ssl ? withScheme.replaceFirst("^http://", "https://") : withScheme);
            if (Set.of("http", "https").contains(String.valueOf(uri.getScheme()))
                    && uri.getHost() != null
                    && uri.getPort() <= 65535
                    && uri.getUserInfo() == null
                    && uri.getQuery() == null) {
                return uri;
            }
        } catch (URISyntaxException malformed) {
            // Its message repeats the value, which may hold a password.
        }
        throw new IllegalArgumentException(
                "CONSUL_HTTP_ADDR: must be host:port, http://host:port or https://host:port, or a comma list of those");
    }

    private static String datacenter(String name, Function<String, String> value) {
        if (!value.apply(name).matches("[A-Za-z0-9_-]{0,64}")) {
            throw new IllegalArgumentException(
                    name + ": " + Text.quote(value.apply(name)) + " is not the name of a datacenter");
        }
        // Consul puts its own datacenter's name in lower case, but not that of a request.
        return value.apply(name).toLowerCase(Locale.ROOT);
    }

    private static boolean flag(String name, Function<String, String> value, boolean usual) {
        return switch (value.apply(name).toLowerCase(Locale.ROOT)) {
            case "" -> usual;
            case "1", "t", "true" -> true;
            case "0", "f", "false" -> false;
            default ->
                throw new IllegalArgumentException(
                        name + ": " + Text.quote(value.apply(name)) + " is not true or false");
        };
    }

    private static @Nullable Path file(String name, Function<String, String> value) {
        if (value.apply(name).isEmpty()) {
            return null;
        }
        Path file = Path.of(value.apply(name));
        if (!Files.isReadable(file) || Files.isDirectory(file)) {
            throw new IllegalArgumentException(name + ": names no file that can be read");
        }
        return file;
    }
}
