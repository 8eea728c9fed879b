package dev.allocsync.probe;

import com.google.common.collect.Multimap;
import com.google.common.collect.MultimapBuilder;
import dev.allocsync.model.Probe;
import dev.allocsync.model.SecretConsent;
import dev.allocsync.model.Target;
import dev.allocsync.model.WorkloadKey;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;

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
        Multimap<String, CompletableFuture<Secrets.Answer>> answers =
                MultimapBuilder.treeKeys().arrayListValues().build();
        for (Target recipient : recipients()) {
            probe.headers()
                    .forEach((name, reference) ->
                            answers.put(name, secrets.valueOf(workload.namespace(), reference, recipient, wasRefused)));
        }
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

    /** The Secret must allow each. */
    private List<Target> recipients() {
        Probe.Http request = probe.request();
        Target target = request.target();
        return Stream.concat(
                        Stream.of(target),
                        SecretConsent.namesAskedFor(
                                        request.headers(), request.tls().serverName())
                                .stream()
                                .map(name -> new Target(name, target.port(), target.trusted())))
                .toList();
    }

    private void send(Probe.Http request, Consumer<Result> next) {
        CompletableFuture<Result> attempt = network.run(workload, request, caller);
        attempt.thenAccept(found -> NetworkProbes.guard(() -> next.accept(found)));
        result.whenComplete((found, cancelled) -> attempt.cancel(false));
    }
}
