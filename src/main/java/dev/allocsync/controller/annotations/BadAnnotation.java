package dev.allocsync.controller.annotations;

import static java.util.Objects.requireNonNull;

import dev.allocsync.source.CachedService;

/** An annotation that cannot be followed. The message names it, and says what is wrong. */
final class BadAnnotation extends Exception {
    private static final long serialVersionUID = 1;

    BadAnnotation(String name, String flaw) {
        super(CachedService.ANNOTATION_PREFIX + name + ": " + flaw, null, false, false);
    }

    @Override
    public String getMessage() {
        return requireNonNull(super.getMessage());
    }
}
