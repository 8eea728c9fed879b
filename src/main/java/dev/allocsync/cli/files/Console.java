package dev.allocsync.cli.files;

import static java.nio.charset.StandardCharsets.UTF_8;

/** A command's output, in UTF-8 whatever the locale. */
public final class Console {
    private Console() {}

    public static void out(String text) {
        System.out.writeBytes(text.getBytes(UTF_8));
        System.out.flush();
    }

    public static void err(String kind, Object line) {
        System.err.writeBytes((kind + ": " + line + "\n").getBytes(UTF_8));
    }
}
