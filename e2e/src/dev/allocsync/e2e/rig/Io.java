package dev.allocsync.e2e.rig;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Throwables;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;

/** Lets fixtures do I/O without making every test declare it. */
public final class Io {
    private Io() {}

    public static <T> T get(Callable<T> action) {
        try {
            return action.call();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException(e);
        } catch (Exception e) {
            Throwables.throwIfUnchecked(e);
            throw new IllegalStateException(e);
        }
    }

    static void run(Action action) {
        get(() -> {
            action.run();
            return null;
        });
    }

    public static Path write(Path file, String text) {
        return get(() -> Files.writeString(file, text));
    }

    /** Tolerates a file that ends in the middle of a character, as a growing log may. */
    static String read(Path file) {
        return new String(get(() -> Files.readAllBytes(file)), UTF_8);
    }

    interface Action {
        void run() throws Exception;
    }
}
