package dev.allocsync.model;

import com.google.common.base.Splitter;
import com.google.common.net.InetAddresses;
import java.math.BigInteger;
import java.net.InetAddress;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The addresses that checks may probe, so that writing a workload is no right to reach any host. */
public final class CheckTargets {
    /** Everything but loopback, link-local and unspecified addresses. */
    public static final CheckTargets DEFAULT = new CheckTargets(
            address -> !address.isLoopbackAddress() && !address.isLinkLocalAddress() && !address.isAnyLocalAddress());

    private static final Pattern CIDR = Pattern.compile("([^/%]+)/([0-9]{1,3})");

    private final Predicate<InetAddress> allowed;

    private CheckTargets(Predicate<InetAddress> allowed) {
        this.allowed = allowed;
    }

    /** Reads a comma list of CIDRs, or {@code none}. */
    public static CheckTargets parse(String text) {
        List<Predicate<InetAddress>> blocks = text.strip().equals("none")
                ? List.of()
                : Splitter.on(',')
                        .trimResults()
                        .splitToStream(text)
                        .map(CheckTargets::block)
                        .toList();
        return new CheckTargets(address -> blocks.stream().anyMatch(block -> block.test(address)));
    }

    /** Whether the install has said which addresses it allows. */
    public boolean isExplicit() {
        return !equals(DEFAULT);
    }

    public boolean allows(InetAddress address) {
        return allowed.test(address);
    }

    private static Predicate<InetAddress> block(String cidr) {
        Matcher parts = CIDR.matcher(cidr);
        if (parts.matches() && InetAddresses.isInetAddress(parts.group(1))) {
            InetAddress base = InetAddresses.forString(parts.group(1));
            int hostBits = base.getAddress().length * Byte.SIZE - Integer.parseInt(parts.group(2));
            if (hostBits >= 0) {
                BigInteger prefix = InetAddresses.toBigInteger(base).shiftRight(hostBits);
                return address -> address.getAddress().length == base.getAddress().length
                        && InetAddresses.toBigInteger(address)
                                .shiftRight(hostBits)
                                .equals(prefix);
            }
        }
        throw new IllegalArgumentException("\"" + cidr + "\" is not a CIDR such as 10.0.0.0/8, or \"none\"");
    }
}
