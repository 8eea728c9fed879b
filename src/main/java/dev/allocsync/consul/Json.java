package dev.allocsync.consul;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.io.InputStream;
import java.util.Collection;
import java.util.Optional;

/** Consul's JSON: capitalised names, and no unset field, since an agent refuses any that it does not know. */
public final class Json {
    private static final String NOT_JSON = "the answer is not Consul's JSON; check CONSUL_HTTP_ADDR";
    private static final JsonMapper MAPPER = JsonMapper.builder()
            .propertyNamingStrategy(PropertyNamingStrategies.UPPER_CAMEL_CASE)
            .defaultPropertyInclusion(
                    JsonInclude.Value.construct(JsonInclude.Include.NON_NULL, JsonInclude.Include.ALWAYS))
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .build();

    private Json() {}

    public static <T> byte[] write(T value) {
        try {
            return MAPPER.writeValueAsBytes(value);
        } catch (JsonProcessingException impossible) {
            throw new IllegalStateException(impossible);
        }
    }

    /** For what {@link #write} has made. */
    static JsonNode tree(byte[] json) {
        try {
            return MAPPER.readTree(json);
        } catch (IOException impossible) {
            throw new IllegalStateException(impossible);
        }
    }

    /** Empty for {@code null}, which is how Consul says that it has no such thing. */
    public static <T> Optional<T> read(ConsulClient.Reply reply, TypeReference<T> type) throws ConsulFailure {
        try {
            return Optional.ofNullable(MAPPER.readValue(reply.body(), type));
        } catch (JsonProcessingException malformed) {
            throw new ConsulFailure(ConsulFailure.Kind.UNAVAILABLE, NOT_JSON);
        }
    }

    static <T> Optional<T> read(InputStream body, TypeReference<T> type) throws IOException {
        try {
            return Optional.ofNullable(MAPPER.readValue(body, type));
        } catch (JsonProcessingException malformed) {
            throw new IOException(NOT_JSON);
        }
    }

    /** A filter expression for a field that has one of a few values. */
    public static String anyOf(String field, Collection<String> values) {
        return values.stream().map(value -> field + " == " + literal(value)).collect(joining(" or "));
    }

    /** A string literal for a filter expression. */
    public static String literal(String text) {
        return new String(write(text), UTF_8);
    }
}
