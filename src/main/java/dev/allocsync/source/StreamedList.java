package dev.allocsync.source;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.google.common.base.Strings;
import com.google.common.base.Throwables;
import dev.allocsync.threads.Daemons;
import io.fabric8.kubernetes.api.model.DefaultKubernetesResourceList;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ListMeta;
import io.fabric8.kubernetes.api.model.ListOptions;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.Watcher;
import io.fabric8.kubernetes.client.dsl.Informable;
import io.fabric8.kubernetes.client.dsl.internal.AbstractWatchManager;
import io.fabric8.kubernetes.client.dsl.internal.BaseOperation;
import io.fabric8.kubernetes.client.dsl.internal.OperationContext;
import io.fabric8.kubernetes.client.dsl.internal.OperationSupport;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.HttpResponse;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.fabric8.kubernetes.client.informers.impl.DefaultSharedIndexInformer;
import io.fabric8.kubernetes.client.informers.impl.ListerWatcher;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Lists resources, and decodes each item as it arrives. Fabric8's own list holds a whole page, as bytes and as objects,
 * and an item may have a megabyte.
 */
public final class StreamedList<R extends HasMetadata> {
    private static final long PAGE = 500;

    /** A list takes a thread until its last item has come. */
    private static final Executor THREADS = Executors.newCachedThreadPool(Daemons.named("list-%d"));

    private final BaseOperation<R, ?, ?> resources;

    @SuppressWarnings("unchecked") // Every selection of a Fabric8 client is one.
    public StreamedList(Informable<R> resources) {
        this.resources = (BaseOperation<R, ?, ?>) resources;
    }

    /** @throws KubernetesClientException if the list cannot be read to its end */
    public void forEach(Consumer<R> action) {
        forEachIn(resources.getNamespace(), action);
    }

    /** @param namespace null for all */
    void forEachIn(@Nullable String namespace, Consumer<R> action) {
        String next = null;
        do {
            next = page(namespace, next, action).getContinue();
        } while (!Strings.isNullOrEmpty(next));
    }

    /** @param shrink is given each item of a list, and returns the little of it that the informer's store is to get */
    SharedIndexInformer<R> informer(UnaryOperator<R> shrink) {
        return new DefaultSharedIndexInformer<>(resources.getType(), new Lister(shrink), 0, Runnable::run);
    }

    private ListMeta page(@Nullable String namespace, @Nullable String from, Consumer<R> action) {
        OperationContext selection = resources.getOperationContext();
        ListOptions options = new ListOptions();
        options.setLabelSelector(selection.getLabelQueryParam());
        options.setFieldSelector(selection.getFieldQueryParam());
        options.setLimit(PAGE);
        options.setContinue(from);
        HttpClient http = selection.getHttpClient();
        try {
            HttpRequest request = http.newHttpRequestBuilder()
                    .url(resources.appendListOptionParams(resources.getNamespacedUrl(namespace), options))
                    .build();
            HttpResponse<InputStream> answer =
                    http.sendAsync(request, InputStream.class).join();
            try (InputStream body = answer.body()) {
                if (!answer.isSuccessful()) {
                    throw OperationSupport.requestFailure(
                            request, OperationSupport.createStatus(answer, ApiJson.SERIALIZATION));
                }
                return decode(body, resources.getType(), action);
            }
        } catch (IOException | CompletionException failure) {
            throw new KubernetesClientException(
                    "cannot list " + resources.getApiEndpointPath(), Throwables.getRootCause(failure));
        }
    }

    /** @throws IOException also for a list that is cut short, which would otherwise look like deletions */
    static <R> ListMeta decode(InputStream body, Class<R> type, Consumer<R> action) throws IOException {
        try (JsonParser parser = ApiJson.MAPPER.createParser(body)) {
            ListMeta metadata = null;
            parser.nextToken();
            while (parser.nextToken() == JsonToken.FIELD_NAME) {
                String field = parser.currentName();
                if (parser.nextToken() == JsonToken.START_ARRAY && field.equals("items")) {
                    while (parser.nextToken() != JsonToken.END_ARRAY) {
                        action.accept(parser.readValueAs(type));
                    }
                } else if (field.equals("metadata")) {
                    metadata = parser.readValueAs(ListMeta.class);
                } else {
                    parser.skipChildren();
                }
            }
            if (metadata == null) {
                throw new IOException("the answer is not a list");
            }
            return metadata;
        }
    }

    /** Watches as Fabric8 does. */
    private final class Lister implements ListerWatcher<R, DefaultKubernetesResourceList<R>> {
        private final UnaryOperator<R> shrink;

        Lister(UnaryOperator<R> shrink) {
            this.shrink = shrink;
        }

        @Override
        public CompletableFuture<DefaultKubernetesResourceList<R>> submitList(ListOptions options) {
            return CompletableFuture.supplyAsync(
                    () -> {
                        DefaultKubernetesResourceList<R> list = new DefaultKubernetesResourceList<>();
                        list.setMetadata(page(
                                resources.getNamespace(),
                                options.getContinue(),
                                item -> list.getItems().add(shrink.apply(item))));
                        return list;
                    },
                    THREADS);
        }

        @Override
        public CompletableFuture<AbstractWatchManager<R>> submitWatch(ListOptions options, Watcher<R> watcher) {
            return resources.submitWatch(options, watcher);
        }

        @Override
        public Long getLimit() {
            return PAGE;
        }

        @Override
        public int getWatchReconnectInterval() {
            return resources.getWatchReconnectInterval();
        }

        @Override
        public String getApiEndpointPath() {
            return resources.getApiEndpointPath();
        }

        @Override
        public Config getConfig() {
            return resources.getConfig();
        }
    }
}
