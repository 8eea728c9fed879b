package dev.allocsync.cli.importer.nomad;

import static java.util.Objects.requireNonNull;

/** Ends the import of one service or check; the message says why. */
final class LeftOut extends Exception {
    private static final long serialVersionUID = 1;

    LeftOut(String why) {
        super("left out: " + why, null, false, false);
    }

    void noteIn(Notes notes) {
        notes.add(requireNonNull(getMessage()));
    }
}
