package dev.allocsync.e2e.rig;

import com.google.common.base.Suppliers;
import java.util.function.Supplier;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** A release of Consul, without its patch number. */
public record ConsulRelease(int major, int minor) {
    private static final Pattern PRINTED = Pattern.compile("Consul v(\\d+)\\.(\\d+)");
    private static final Supplier<ConsulRelease> UNDER_TEST = Suppliers.memoize(ConsulRelease::ask);

    public static ConsulRelease underTest() {
        return UNDER_TEST.get();
    }

    public boolean isAtLeast(int otherMajor, int otherMinor) {
        return major > otherMajor || (major == otherMajor && minor >= otherMinor);
    }

    private static ConsulRelease ask() {
        String printed = Command.of("consul", "version").run().orThrow();
        MatchResult found = PRINTED.matcher(printed).results().findFirst().orElseThrow();
        return new ConsulRelease(Integer.parseInt(found.group(1)), Integer.parseInt(found.group(2)));
    }
}
