package dev.allocsync.cli.importer.output;

import static java.util.Objects.requireNonNull;

/** Ends the import of one service or check; the message says why. */
public final class LeftOut extends Exception {
    private static final long serialVersionUID = 1;

    private static final String PREFIX = "left out: ";

    public LeftOut(String why) {
        super(PREFIX + why, null, false, false);
    }

    public static boolean isAmong(Notes notes) {
        return notes.lines().stream().anyMatch(note -> note.contains(": " + PREFIX));
    }

    public void noteIn(Notes notes) {
        notes.add(requireNonNull(getMessage()));
    }
}
