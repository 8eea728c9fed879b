package dev.allocsync.e2e.rig;

import java.nio.file.Path;

/** The files of {@code examples/}. */
public final class Examples {
    private Examples() {}

    /** With its addresses on loopback. */
    public static String read(String file) {
        return onLoopback(Io.read(Path.of("examples", file)));
    }

    /** Moves each address in 10.0.0.0/8, so that nothing probes a stranger. */
    static String onLoopback(String text) {
        return text.replaceAll("\\b10(\\.\\d+\\.\\d+\\.\\d+)", "127$1");
    }
}
