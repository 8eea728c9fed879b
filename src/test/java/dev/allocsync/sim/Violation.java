package dev.allocsync.sim;

import java.util.function.Supplier;

/** A rule that a seed has broken. */
final class Violation extends AssertionError {
    private static final long serialVersionUID = 1;

    final String rule;

    Violation(String rule, String detail) {
        super(rule + ": " + detail);
        this.rule = rule;
    }

    static void require(boolean holds, String rule, Supplier<String> detail) {
        if (!holds) {
            throw new Violation(rule, detail.get());
        }
    }
}
