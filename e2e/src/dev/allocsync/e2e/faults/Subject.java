package dev.allocsync.e2e.faults;

import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** One service of one allocation, under whatever name and on whatever node. */
record Subject(String slot, String member) {
    private static final Pattern ID = Pattern.compile("_allocsync-(s\\d+)-[abc]-([mp]\\d+)-[0-9a-f]{24}");

    private static final String ANY = "any allocation";

    /** The service as a whole. */
    static Subject anyOf(String slot) {
        return new Subject(slot, ANY);
    }

    /** Empty for an instance that is not the user's. */
    static Optional<Subject> of(String instanceId) {
        return namedIn(instanceId).findFirst();
    }

    static Stream<Subject> namedIn(String text) {
        return ID.matcher(text).results().map(Subject::of);
    }

    private static Subject of(MatchResult id) {
        return new Subject(id.group(1), id.group(2));
    }

    boolean isWholeService() {
        return member.equals(ANY);
    }

    boolean includes(Subject instance) {
        return equals(instance) || equals(anyOf(instance.slot));
    }

    boolean isPod() {
        return member.startsWith(App.Member.POD);
    }

    boolean isPodOn(String machine) {
        return isPod() && Site.nodeOf(member).equals(machine);
    }

    @Override
    public String toString() {
        return slot + " of " + member;
    }
}
