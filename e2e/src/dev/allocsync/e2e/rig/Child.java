package dev.allocsync.e2e.rig;

import static dev.allocsync.e2e.rig.Waiting.eventually;

import com.google.common.base.Preconditions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A running process. */
public final class Child implements AutoCloseable {
    private final String name;
    private final Process process;
    private final Path log;

    Child(String name, Process process, Path log) {
        this.name = name;
        this.process = process;
        this.log = log;
    }

    public long pid() {
        return process.pid();
    }

    public boolean isAlive() {
        return process.isAlive();
    }

    public String log() {
        return Io.read(log);
    }

    public String tail() {
        List<String> lines = log().lines().toList();
        return String.join("\n", lines.subList(Math.max(0, lines.size() - 40), lines.size()));
    }

    /** Waits for the assertions, and gives up as soon as the process has ended. */
    public void awaitReady(Runnable assertions) {
        try {
            eventually(() -> {
                Preconditions.checkState(isAlive(), "it has exited");
                assertions.run();
            });
        } catch (RuntimeException e) {
            String tail = tail();
            close();
            throw new IllegalStateException(this + " did not start: " + e.getMessage() + "\n" + tail, e);
        }
    }

    /** Sends SIGTERM, and does not wait. */
    public void terminate() {
        process.destroy();
    }

    public void pause() {
        signal("STOP");
    }

    public void resume() {
        signal("CONT");
    }

    public int awaitExit(Duration patience) {
        if (!Io.get(() -> process.waitFor(patience.toMillis(), TimeUnit.MILLISECONDS))) {
            throw new AssertionError(name + " still runs after " + patience.toSeconds() + " s:\n" + tail());
        }
        return process.exitValue();
    }

    /** Ends it at once. */
    @Override
    public void close() {
        Io.run(process.destroyForcibly()::waitFor);
    }

    @Override
    public String toString() {
        return name;
    }

    private void signal(String signal) {
        Preconditions.checkState(isAlive(), "%s has exited", name);
        Command.of(Path.of("/bin/sh"), "-c", "kill -" + signal + " " + pid())
                .run()
                .orThrow();
    }
}
