package dev.allocsync.cli.files;

import static java.util.Objects.requireNonNull;

/** A file that cannot be read, and why. */
public final class UnreadableFile extends Exception {
    private static final long serialVersionUID = 1;

    private final int line;
    private final boolean isPastLimit;

    public UnreadableFile(String cause) {
        this(0, cause);
    }

    public UnreadableFile(int line, String cause) {
        this(line, cause, false);
    }

    private UnreadableFile(int line, String cause, boolean isPastLimit) {
        super(cause);
        this.line = line;
        this.isPastLimit = isPastLimit;
    }

    static UnreadableFile pastLimit(int line, String cause) {
        return new UnreadableFile(line, cause, true);
    }

    /** Whether it is too large, and may be well formed. */
    boolean isPastLimit() {
        return isPastLimit;
    }

    /** From 1; 0 if the cause is the file as a whole. */
    public int line() {
        return line;
    }

    public String cause() {
        return requireNonNull(getMessage());
    }
}
