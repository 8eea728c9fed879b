package dev.allocsync.e2e.rig;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Preconditions;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One replica of {@code allocsync run}. It keeps its settings, port and log across restarts. */
public final class Operator implements AutoCloseable {
    private final Map<String, String> environment = new HashMap<>();
    private final List<String> jvmFlags;
    private final Path log = Scratch.file("operator.log", "");
    private final int port = Ports.free();
    private volatile @Nullable Child child;

    /** Does not start it. */
    public Operator(Map<String, String> environment, List<String> jvmFlags) {
        this.environment.putAll(environment);
        this.environment.put("ALLOCSYNC_HTTP_BIND", "127.0.0.1");
        this.environment.put("ALLOCSYNC_HTTP_PORT", Integer.toString(port));
        this.jvmFlags = jvmFlags;
    }

    /** Another replica with the same settings, not yet started. */
    public Operator replica() {
        return new Operator(environment, jvmFlags);
    }

    /** Changes a variable for the next start. Its Kubernetes rights stay as they are. */
    public Operator set(String variable, String value) {
        environment.put(variable, value);
        return this;
    }

    public Operator unset(String variable) {
        environment.remove(variable);
        return this;
    }

    public String setting(String variable) {
        return requireNonNull(environment.get(variable), variable);
    }

    /** Another of the jar's commands, such as {@code purge}, with the same settings. */
    public Command command(String... args) {
        return Jar.command(jvmFlags, List.of(args)).env(environment);
    }

    /** Starts it and waits for {@code /readyz}. */
    public Operator start() {
        return launch().awaitReady();
    }

    /** Starts another build in its place, this once. */
    public Operator startFrom(Path jar) {
        Preconditions.checkState(!isAlive(), "The operator is running");
        child = Jar.command(jar, jvmFlags, List.of("run")).env(environment).start(log);
        return awaitReady();
    }

    /** Starts it and does not wait. */
    public Operator launch() {
        Preconditions.checkState(!isAlive(), "The operator is running");
        List<String> flags = new ArrayList<>(jvmFlags);
        if (jvmFlags.equals(Jar.LEAN)) {
            flags.addAll(ClassArchive.onStart());
        }
        child = Jar.command(flags, List.of("run")).env(environment).start(log);
        return this;
    }

    public Operator awaitReady() {
        process().awaitReady(() -> assertThat(get("/readyz").statusCode()).isEqualTo(200));
        return this;
    }

    /** SIGKILL. */
    public void kill() {
        if (child != null) {
            child.close();
        }
    }

    /** Sends SIGTERM, and does not wait. */
    public Operator terminate() {
        process().terminate();
        return this;
    }

    public int awaitExit() {
        return process().awaitExit(Waiting.PATIENCE);
    }

    public Operator restart() {
        kill();
        return start();
    }

    public boolean isAlive() {
        return child != null && child.isAlive();
    }

    public Child process() {
        return requireNonNull(child, "The operator was never started");
    }

    public int port() {
        return port;
    }

    public HttpResponse<String> get(String path) {
        return Http.get("http://127.0.0.1:" + port + path);
    }

    /** The sum of the metric's series that have these labels, each written as {@code outcome="ok"}. */
    public double metric(String name, String... labels) {
        return get("/metrics")
                .body()
                .lines()
                .filter(line -> line.startsWith(name + " ") || line.startsWith(name + "{"))
                .filter(line -> Stream.of(labels).allMatch(line::contains))
                .map(line -> Double.parseDouble(line.substring(line.lastIndexOf(' ') + 1)))
                .reduce(Double::sum)
                .orElseThrow(() -> new NoSuchElementException("No metric " + name + List.of(labels)));
    }

    /** Waits until this many resyncs have both begun and ended. */
    public void awaitResyncs(int count) {
        double wanted = metric("allocsync_resyncs_total") + count + 1;
        eventually(() -> {
            Preconditions.checkState(isAlive(), "The operator has exited");
            assertThat(metric("allocsync_resyncs_total")).as("resyncs").isGreaterThanOrEqualTo(wanted);
        });
    }

    public String log() {
        return Io.read(log);
    }

    public Path logFile() {
        return log;
    }

    @Override
    public void close() {
        kill();
    }

    String tail() {
        return child == null ? "" : child.tail();
    }
}
