package dev.allocsync.model;

import dev.allocsync.api.IpFamily;
import java.util.Map;
import java.util.stream.Stream;

/**
 * An address and its ports by label.
 *
 * @param otherAddress its address in the other IP family; empty unless it is dual-stack
 */
public record Network(String address, Map<String, Integer> ports, String otherAddress) {

    /** Those that it has, the primary one first. */
    public Stream<String> addresses() {
        return Stream.of(address, otherAddress).filter(one -> !one.isEmpty());
    }

    /** Its address in that family if it has one, else its primary one. */
    public String addressIn(IpFamily family) {
        return Hosts.familyOf(otherAddress) == family ? otherAddress : address;
    }
}
