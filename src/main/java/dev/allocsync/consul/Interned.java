package dev.allocsync.consul;

import com.fasterxml.jackson.databind.util.StdConverter;

/** Shares a text with the instance that it was written from, so that a read of a whole node holds no second copy. */
final class Interned extends StdConverter<String, String> {
    @Override
    public String convert(String text) {
        return text.intern();
    }
}
