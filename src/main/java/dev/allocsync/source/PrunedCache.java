package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.dsl.Informable;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.fabric8.kubernetes.client.informers.cache.ItemStore;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Follows one kind of resource, and keeps only a small view of each. It guards those views: they change on the
 * informers' threads and are read on any.
 */
public final class PrunedCache<R extends HasMetadata, V> implements AutoCloseable {
    private static final long PAGE = 500;

    private final Supplier<R> blank;
    private final Function<R, V> prune;
    private final Listener<V> listener;
    private final Map<String, NavigableMap<String, V>> byNamespace = new ConcurrentHashMap<>();
    private final List<SharedIndexInformer<R>> informers = new CopyOnWriteArrayList<>();

    public interface Listener<V> {
        /** Called after the change can be read, and only if the view has changed. */
        void changed(String namespace, @Nullable V before, @Nullable V after);
    }

    public PrunedCache(Supplier<R> blank, Function<R, V> prune, Listener<V> listener) {
        this.blank = blank;
        this.prune = prune;
        this.listener = listener;
    }

    /** Completes once everything is listed. It never gives up. */
    public CompletableFuture<Void> start(List<? extends Informable<R>> scopes) {
        return CompletableFuture.allOf(
                scopes.stream().map(scope -> start(scope, failure -> {})).toArray(CompletableFuture<?>[]::new));
    }

    public Optional<V> get(String namespace, String name) {
        return Optional.ofNullable(byNamespace.get(namespace)).map(views -> views.get(name));
    }

    /** In the order of their names. */
    public Collection<V> in(String namespace) {
        return byNamespace
                .getOrDefault(namespace, Collections.emptyNavigableMap())
                .values();
    }

    void forEachName(BiConsumer<String, String> action) {
        byNamespace.forEach((namespace, views) -> views.keySet().forEach(name -> action.accept(namespace, name)));
    }

    @Override
    public void close() {
        informers.forEach(SharedIndexInformer::close);
    }

    CompletableFuture<Void> start(Informable<R> scope, Consumer<Throwable> onFailure) {
        SharedIndexInformer<R> informer = scope.withLimit(PAGE)
                .runnableInformer(0)
                .removeNamespaceIndex()
                .itemStore(new Store())
                .exceptionHandler((started, failure) -> {
                    onFailure.accept(failure);
                    return true;
                });
        informers.add(informer);
        return informer.start().toCompletableFuture();
    }

    /** One for each informer, which removes from its store whatever its own list lacks. */
    private final class Store implements ItemStore<R> {
        private final Set<String> keys = ConcurrentHashMap.newKeySet();

        @Override
        public String getKey(R resource) {
            return requireNonNullElse(resource.getMetadata().getNamespace(), "") + "/"
                    + resource.getMetadata().getName();
        }

        @Override
        public @Nullable R put(String key, R resource) {
            R before = get(key);
            keys.add(key);
            change(key, prune.apply(resource));
            return before;
        }

        @Override
        public @Nullable R remove(String key) {
            R before = get(key);
            keys.remove(key);
            change(key, null);
            return before;
        }

        /** The informer needs no more of a resource than its name. */
        @Override
        public @Nullable R get(String key) {
            if (!keys.contains(key)) {
                return null;
            }
            ObjectMeta metadata = new ObjectMeta();
            metadata.setNamespace(namespaceOf(key));
            metadata.setName(nameOf(key));
            R stub = blank.get();
            stub.setMetadata(metadata);
            return stub;
        }

        @Override
        public Stream<String> keySet() {
            return keys.stream();
        }

        @Override
        public Stream<R> values() {
            return keys.stream().map(this::get).filter(Objects::nonNull);
        }

        @Override
        public int size() {
            return keys.size();
        }

        @Override
        public boolean isFullState() {
            return false;
        }
    }

    private void change(String key, @Nullable V after) {
        String namespace = namespaceOf(key);
        NavigableMap<String, V> views = byNamespace.computeIfAbsent(namespace, unused -> new ConcurrentSkipListMap<>());
        V before = views.get(nameOf(key));
        if (Objects.equals(before, after)) {
            return;
        }
        if (after != null) {
            views.put(nameOf(key), after);
        } else {
            views.remove(nameOf(key));
        }
        if (views.isEmpty()) {
            byNamespace.remove(namespace);
        }
        listener.changed(namespace, before, after);
    }

    private static String namespaceOf(String key) {
        return key.substring(0, key.indexOf('/'));
    }

    private static String nameOf(String key) {
        return key.substring(key.indexOf('/') + 1);
    }
}
