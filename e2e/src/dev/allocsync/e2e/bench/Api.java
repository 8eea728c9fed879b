package dev.allocsync.e2e.bench;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Preconditions;
import com.google.common.util.concurrent.ThreadFactoryBuilder;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Io;
import dev.allocsync.e2e.rig.Namespace;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.internal.SSLUtils;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.GeneralSecurityException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The API server over plain HTTP calls, so that the benchmark's own client takes little of the two cores. */
final class Api {
    static final ExecutorService THREADS = Executors.newCachedThreadPool(
            new ThreadFactoryBuilder().setDaemon(true).build());

    private final Cluster cluster;
    private final HttpClient client;

    Api(Cluster cluster) {
        this.cluster = cluster;
        try {
            this.client = HttpClient.newBuilder()
                    .version(HttpClient.Version.HTTP_1_1)
                    .proxy(HttpClient.Builder.NO_PROXY)
                    .sslContext(SSLUtils.sslContext(
                            SSLUtils.keyManagers(cluster.client().getConfiguration()),
                            SSLUtils.trustManagers(cluster.client().getConfiguration())))
                    .build();
        } catch (GeneralSecurityException | IOException unusable) {
            throw new IllegalStateException(unusable);
        }
    }

    static String workloads(Namespace namespace) {
        return "/apis/allocsync.dev/v1/namespaces/" + namespace.name() + "/consulworkloads";
    }

    void create(Namespace namespace, String name, String spec) {
        send("POST", workloads(namespace), """
                {"apiVersion": "allocsync.dev/v1", "kind": "ConsulWorkload", "metadata": {"name": "%s"}, "spec": %s}""".formatted(name, spec));
    }

    void edit(Namespace namespace, String name, String spec) {
        send("PATCH", workloads(namespace) + "/" + name, "{\"spec\": " + spec + "}");
    }

    String send(String method, String path, String json) {
        HttpResponse<String> answer = exchange(request(method, path, json), HttpResponse.BodyHandlers.ofString());
        Preconditions.checkState(answer.statusCode() < 300, "%s %s: %s", method, path, answer.body());
        return answer.body();
    }

    Stream<String> watch(String path) {
        return exchange(request("GET", path + "?watch&timeoutSeconds=300", ""), HttpResponse.BodyHandlers.ofLines())
                .body();
    }

    /** Not {@code sendAsync}, which on two cores starts a thread for each answer, and would inflate the floor. */
    private <T> HttpResponse<T> exchange(HttpRequest request, HttpResponse.BodyHandler<T> body) {
        return Io.get(() -> client.send(request, body));
    }

    /** As many at once as the operator has reconcilers. */
    static void inParallel(int count, IntConsumer task) {
        inParallel(8, count, task);
    }

    static void inParallel(int threads, int count, IntConsumer task) {
        AtomicInteger next = new AtomicInteger();
        Stream.generate(() -> CompletableFuture.runAsync(
                        () -> IntStream.generate(next::getAndIncrement)
                                .takeWhile(i -> i < count)
                                .forEach(task),
                        THREADS))
                .limit(threads)
                .toList()
                .forEach(CompletableFuture::join);
    }

    private HttpRequest request(String method, String path, String json) {
        Config config = cluster.client().getConfiguration();
        return HttpRequest.newBuilder(URI.create(cluster.url() + path))
                .header(
                        "Authorization",
                        "Bearer " + requireNonNullElse(config.getOauthToken(), config.getAutoOAuthToken()))
                .header("Content-Type", method.equals("PATCH") ? "application/merge-patch+json" : "application/json")
                .method(method, HttpRequest.BodyPublishers.ofString(json))
                .build();
    }
}
