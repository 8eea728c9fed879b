package dev.allocsync.probe.exec;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.base.CharMatcher;
import com.google.common.base.Strings;
import com.google.common.base.Throwables;
import com.google.common.escape.Escaper;
import com.google.common.net.UrlEscapers;
import com.google.common.primitives.Ints;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Text;
import dev.allocsync.probe.Scripts;
import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.http.WebSocket;
import io.fabric8.kubernetes.client.http.WebSocketHandshakeException;
import java.io.ByteArrayOutputStream;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * One run of a script, over a WebSocket whose messages start with the number of their stream. Fabric8's own exec would
 * read the Pod before each run, which doubles the requests and needs one more right.
 */
final class ExecSession implements WebSocket.Listener {
    private static final String PROTOCOL = "v4.channel.k8s.io";
    private static final int STATUS_STREAM = 3;
    private static final int KEPT_BYTES = 4096;
    private static final int NORMAL_CLOSURE = 1000;

    private final KubernetesClient client;
    private final Probe.Script script;
    private final ScheduledExecutorService timer;
    private final CompletableFuture<Scripts.Outcome> outcome;
    private final ByteArrayOutputStream output = new ByteArrayOutputStream();
    private final AtomicBoolean overdue = new AtomicBoolean();

    ExecSession(
            KubernetesClient client,
            Probe.Script script,
            ScheduledExecutorService timer,
            CompletableFuture<Scripts.Outcome> outcome) {
        this.client = client;
        this.script = script;
        this.timer = timer;
        this.outcome = outcome;
    }

    void open() {
        Escaper escaper = UrlEscapers.urlFormParameterEscaper();
        String path = "api/v1/namespaces/" + script.namespace() + "/pods/" + script.pod()
                + "/exec?stdout=true&stderr=true&container="
                + escaper.escape(script.container())
                + script.command().stream()
                        .map(word -> "&command=" + escaper.escape(word))
                        .collect(joining());
        try {
            var unused = client.getHttpClient()
                    .newWebSocketBuilder()
                    .uri(uriOf(path))
                    .subprotocol(PROTOCOL)
                    .buildAsync(this)
                    .whenComplete(
                            (socket, failure) -> Optional.ofNullable(failure).ifPresent(this::fail));
        } catch (RuntimeException failure) {
            fail(failure);
        }
    }

    @Override
    public void onOpen(WebSocket socket) {
        Future<?> deadline = timer.schedule(
                () -> timeOut(socket), script.schedule().timeout().toMillis(), TimeUnit.MILLISECONDS);
        var unused = outcome.whenComplete((ended, failure) -> {
            deadline.cancel(false);
            socket.sendClose(NORMAL_CLOSURE, "");
        });
    }

    @Override
    public void onMessage(WebSocket socket, ByteBuffer message) {
        if (message.remaining() > 1 && !overdue.get()) {
            int stream = message.get();
            if (stream == STATUS_STREAM) {
                end(UTF_8.decode(message).toString());
            } else {
                byte[] kept = new byte[Math.min(message.remaining(), KEPT_BYTES - output.size())];
                message.get(kept);
                output.writeBytes(kept);
            }
        }
        socket.request();
    }

    @Override
    public void onClose(WebSocket socket, int code, String reason) {
        outcome.complete(
                overdue.get()
                        ? new Scripts.TimedOut()
                        : new Scripts.NotStarted("the connection closed before the script ended"));
    }

    @Override
    public void onError(WebSocket socket, Throwable failure) {
        fail(failure);
    }

    private void end(String json) {
        Status status = client.getKubernetesSerialization().unmarshal(json, Status.class);
        Optional<Integer> code = "Success".equals(status.getStatus())
                ? Optional.of(0)
                : Optional.ofNullable(status.getDetails()).stream()
                        .flatMap(details -> details.getCauses().stream())
                        .filter(cause -> "ExitCode".equals(cause.getReason()))
                        .findFirst()
                        .map(cause -> Ints.tryParse(Strings.nullToEmpty(cause.getMessage())));
        outcome.complete(
                code.isPresent()
                        ? ExitCodes.outcomeOf(code.get(), output.toString(UTF_8))
                        : ExitCodes.outcomeOf(Strings.nullToEmpty(status.getMessage())));
    }

    /** A dead connection looks just like a hung script, so the script is blamed only if our close is answered. */
    private void timeOut(WebSocket socket) {
        overdue.set(true);
        socket.sendClose(NORMAL_CLOSURE, "");
    }

    private void fail(Throwable failure) {
        Optional<String> refusal = Throwables.getCausalChain(failure).stream()
                .filter(WebSocketHandshakeException.class::isInstance)
                .map(cause ->
                        ((WebSocketHandshakeException) cause).getResponse().code())
                .map(code ->
                        "the API server answered " + code + (code == 403 ? "; grant get and create on pods/exec" : ""))
                .findFirst();
        outcome.complete(new Scripts.NotStarted(refusal.orElseGet(() -> Text.causeOf(failure))));
    }

    private URI uriOf(String path) {
        return URI.create(
                CharMatcher.is('/').trimTrailingFrom(client.getMasterUrl().toString()) + "/" + path);
    }
}
