package dev.allocsync.probe;

import dev.allocsync.model.Probe;
import dev.allocsync.model.WorkloadKey;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** One HTTP probe with headers from Secrets. Confined to the thread of the probes. */
@SuppressWarnings("FutureReturnValueIgnored") // Neither the Secrets' nor the probes' futures fail.
final class SecretProbe {
    private final CompletableFuture<Result> result = new CompletableFuture<>();
    private final NetworkProbes network;
    private final Secrets secrets;
    private final WorkloadKey workload;
    private final Probe.WithSecrets probe;
    private final Caller caller;

    SecretProbe(NetworkProbes network, Secrets secrets, WorkloadKey workload, Probe.WithSecrets probe, Caller caller) {
        this.network = network;
        this.secrets = secrets;
        this.workload = workload;
        this.probe = probe;
        this.caller = caller;
    }

    /** The result always comes. Cancelling it closes the connection. */
    CompletableFuture<Result> run() {
        complete(
                false,
                request -> send(request, found -> {
                    if (HttpProbe.isRefusal(found)) {
                        tryNewerValues(request, found);
                    } else {
                        result.complete(found);
                    }
                }));
        return result;
    }

    /** A password that was changed in both places must not fail the check because the old one was cached. */
    private void tryNewerValues(Probe.Http refused, Result refusal) {
        complete(true, request -> {
            if (request.equals(refused)) {
                result.complete(refusal);
            } else {
                send(request, result::complete);
            }
        });
    }

    /** Gives {@code next} the request with its secret headers, or ends the probe if one is withheld. */
    private void complete(boolean wasRefused, Consumer<Probe.Http> next) {
        SortedMap<String, CompletableFuture<Secrets.Answer>> answers = new TreeMap<>();
        probe.headers()
                .forEach((name, reference) -> answers.put(
                        name,
                        secrets.valueOf(
                                workload.namespace(), reference, probe.request().target(), wasRefused)));
        CompletableFuture.allOf(answers.values().toArray(CompletableFuture<?>[]::new))
                .thenRun(() -> network.execute(() -> {
                    Map<String, List<String>> headers =
                            new HashMap<>(probe.request().headers());
                    answers.forEach((name, answer) -> {
                        if (answer.join() instanceof Secrets.Value value) {
                            headers.put(name, List.of(value.text()));
                        } else if (answer.join() instanceof Secrets.Withheld withheld) {
                            result.complete(Result.unknown("headerFrom." + name + ": " + withheld.why()));
                        }
                    });
                    if (!result.isDone()) {
                        next.accept(probe.request().withHeaders(headers));
                    }
                }));
    }

    private void send(Probe.Http request, Consumer<Result> next) {
        CompletableFuture<Result> attempt = network.run(workload, request, caller);
        attempt.thenAccept(found -> NetworkProbes.guard(() -> next.accept(found)));
        result.whenComplete((found, cancelled) -> attempt.cancel(false));
    }
}
