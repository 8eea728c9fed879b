package dev.allocsync.cli.kubernetes;

import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import com.google.common.reflect.Reflection;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.WebSocket;
import io.fabric8.kubernetes.client.http.WebSocketHandshakeException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.ProtocolException;
import java.net.URI;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Makes a watch that is forbidden fail. Fabric8 would resume it for ever and in silence, while its cache goes stale. It
 * has no hook for that, so this wraps the builders and clients on the way to a web socket, and passes everything else on.
 */
record ForbiddenWatches(HttpClient.Factory connections) implements HttpClient.Factory {
    private static final List<Class<?>> ON_THE_WAY =
            List.of(HttpClient.Builder.class, HttpClient.DerivedClientBuilder.class, HttpClient.class);

    @Override
    public HttpClient.Builder newBuilder() {
        return wrap(HttpClient.Builder.class, connections.newBuilder());
    }

    @Override
    public HttpClient.Builder newBuilder(Config config) {
        return wrap(HttpClient.Builder.class, connections.newBuilder(config));
    }

    private <T> T wrap(Class<T> type, Object target) {
        return Reflection.newProxy(type, (proxy, method, arguments) -> wrapIfOnTheWay(call(target, method, arguments)));
    }

    private @Nullable Object wrapIfOnTheWay(@Nullable Object result) {
        if (result instanceof WebSocket.Builder builder) {
            return wrapSockets(builder);
        }
        for (Class<?> type : ON_THE_WAY) {
            if (result != null && type.isInstance(result)) {
                return wrap(type, result);
            }
        }
        return result;
    }

    /** The socket of a script check is left alone. */
    private WebSocket.Builder wrapSockets(WebSocket.Builder builder) {
        AtomicBoolean isWatch = new AtomicBoolean();
        return Reflection.newProxy(WebSocket.Builder.class, (proxy, method, arguments) -> {
            Object first = arguments == null ? null : arguments[0];
            if (first instanceof URI uri) {
                isWatch.set(Splitter.on('&')
                        .splitToList(Strings.nullToEmpty(uri.getRawQuery()))
                        .contains("watch=true"));
            } else if (first instanceof WebSocket.Listener listener && isWatch.get()) {
                return openWatch(builder, listener);
            }
            Object result = call(builder, method, arguments);
            return result instanceof WebSocket.Builder ? proxy : result;
        });
    }

    private CompletableFuture<WebSocket> openWatch(WebSocket.Builder builder, WebSocket.Listener listener) {
        CompletableFuture<WebSocket> socket = new CompletableFuture<>();
        var unused = builder.buildAsync(listener).whenComplete((opened, failure) -> {
            if (failure == null) {
                socket.complete(opened);
            } else {
                socket.completeExceptionally(fatalIfForbidden(failure));
            }
        });
        return socket;
    }

    /** Only a protocol error, with nothing around it, makes Fabric8 tell the informer, which then lists again. */
    private static Throwable fatalIfForbidden(Throwable failure) {
        Throwable cause =
                failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure;
        return cause instanceof WebSocketHandshakeException refusal
                        && refusal.getResponse().code() == 403
                ? new ProtocolException().initCause(new KubernetesClientException("the watch is forbidden", 403, null))
                : cause;
    }

    private static @Nullable Object call(Object target, Method method, Object @Nullable [] arguments) throws Throwable {
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException thrown) {
            throw thrown.getTargetException();
        }
    }
}
