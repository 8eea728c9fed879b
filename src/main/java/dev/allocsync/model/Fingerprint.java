package dev.allocsync.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;

/** A hash over named fields. One at its default is left out, so a field added later changes no stored hash. */
public final class Fingerprint {
    private final Hasher hasher = Hashing.sha256().newHasher();

    public Fingerprint with(String field, List<String> values) {
        if (!values.isEmpty()) {
            hasher.putString(field + "=" + values.size(), UTF_8);
            values.forEach(
                    value -> hasher.putString("," + value.length() + ":", UTF_8).putString(value, UTF_8));
            hasher.putByte((byte) '\n');
        }
        return this;
    }

    public Fingerprint with(String field, String value) {
        return with(field, value, "");
    }

    public Fingerprint with(String field, boolean value) {
        return with(field, value, false);
    }

    public <T> Fingerprint with(String field, T value, T usual) {
        return value.equals(usual) ? this : with(field, List.of(value.toString()));
    }

    public <T> Fingerprint with(String field, Map<String, T> pairs, Function<T, List<String>> values) {
        new TreeMap<>(pairs).forEach((key, value) -> with(field + "." + key, values.apply(value)));
        return this;
    }

    public String hash() {
        return hasher.hash().toString().substring(0, Marks.HASH_DIGITS);
    }
}
