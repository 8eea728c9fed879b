package dev.allocsync.consul;

import com.google.common.base.Ascii;
import java.util.List;
import java.util.stream.Stream;

/** One rule of an ACL policy, for one name or for all that start with it. */
public record AclRule(Resource resource, String name, boolean isPrefix, Level level) {
    public enum Resource {
        SERVICE,
        NODE;

        public AclRule named(String name, Level level) {
            return new AclRule(this, name, false, level);
        }

        public AclRule startingWith(String prefix, Level level) {
            return new AclRule(this, prefix, true, level);
        }
    }

    /** Each includes those before it. */
    public enum Level {
        READ,
        WRITE
    }

    /**
     * Leaves out each rule that another includes. That is more than tidiness: Consul goes by the longest match, so a
     * narrow rule to read would take write away.
     */
    public static List<AclRule> smallest(Stream<AclRule> rules) {
        List<AclRule> all = rules.distinct().toList();
        return all.stream()
                .filter(rule -> all.stream().noneMatch(other -> !other.equals(rule) && other.includes(rule)))
                .toList();
    }

    public boolean includes(AclRule other) {
        return resource == other.resource
                && level.compareTo(other.level) >= 0
                && (isPrefix ? other.name.startsWith(name) : !other.isPrefix && other.name.equals(name));
    }

    /** As it stands in a policy. */
    @Override
    public String toString() {
        return ConsulFailure.rule(
                Ascii.toLowerCase(resource.name()) + (isPrefix ? "_prefix" : ""),
                name,
                Ascii.toLowerCase(level.name()));
    }
}
