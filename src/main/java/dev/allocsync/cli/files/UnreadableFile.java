package dev.allocsync.cli.files;

import static java.util.Objects.requireNonNull;

/** A file that cannot be read, and why. */
public final class UnreadableFile extends Exception {
    private static final long serialVersionUID = 1;

    private final int line;

    public UnreadableFile(String cause) {
        this(0, cause);
    }

    public UnreadableFile(int line, String cause) {
        super(cause);
        this.line = line;
    }

    /** From 1; 0 if the cause is the file as a whole. */
    public int line() {
        return line;
    }

    public String cause() {
        return requireNonNull(getMessage());
    }
}
