package dev.allocsync.source;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Throwables;
import com.google.common.collect.HashMultimap;
import com.google.common.collect.SetMultimap;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;
import dev.allocsync.threads.Backoff;
import dev.allocsync.threads.Daemons;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Informable;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.fabric8.kubernetes.client.informers.cache.ItemStore;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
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
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Follows one kind of resource, and keeps only a small view of each. It guards those views, and whether each scope (a
 * namespace, or the cluster) can be believed: they change on the informers' threads and are read on any.
 */
public final class PrunedCache<R extends HasMetadata, V> implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(PrunedCache.class);
    private static final ScheduledExecutorService REREADS = Daemons.pool("reread", 2);
    private static final Executor IN_A_WHILE = CompletableFuture.delayedExecutor(250, TimeUnit.MILLISECONDS);

    private final Supplier<R> blank;
    private final BiFunction<R, Predicate<String>, V> prune;
    private final Listener<V> listener;
    private final Runnable onAccessChange;
    private final Map<String, NavigableMap<String, V>> byNamespace = new ConcurrentHashMap<>();
    private final List<SharedIndexInformer<R>> informers = new CopyOnWriteArrayList<>();

    /** What each view was made from, by namespace and name. It changes under this cache's lock, as do the next three. */
    private final Map<String, Basis> bases = new ConcurrentHashMap<>();

    private final SetMultimap<String, NamedAnnotations<V>> named = HashMultimap.create();

    /** The namespaces that are being read again, for what was dropped before it was named, or had no room. */
    private final Set<String> rereading = new HashSet<>();

    private final Allowances allowances = new Allowances(Runtime.getRuntime().maxMemory() / 8);
    private final Map<String, StreamedList<R>> lists = new ConcurrentHashMap<>();

    /** For each scope that was started, its first answer. */
    private final Map<String, CompletableFuture<Void>> answered = new ConcurrentHashMap<>();

    private final Set<String> listed = ConcurrentHashMap.newKeySet();
    private final Set<String> forbidden = ConcurrentHashMap.newKeySet();

    /** The scopes in which the API server knows no such kind, because its CRD is not installed. */
    private final Set<String> unserved = ConcurrentHashMap.newKeySet();

    /** The namespaces of which an object was left out for lack of room. */
    private final Set<String> incomplete = ConcurrentHashMap.newKeySet();

    private record Basis(String version, Set<String> annotations) {}

    public interface Listener<V> {
        /** Called after the change can be read, and only if the view has changed. */
        void changed(String namespace, @Nullable V before, @Nullable V after);
    }

    /** @param onAccessChange called when a scope has been listed, cannot be read, or can be read again */
    public PrunedCache(Supplier<R> blank, Function<R, V> prune, Listener<V> listener, Runnable onAccessChange) {
        this(blank, (resource, annotations) -> prune.apply(resource), listener, onAccessChange);
    }

    /** @param prune is also told which annotations the workloads that select the resource have named */
    PrunedCache(
            Supplier<R> blank,
            BiFunction<R, Predicate<String>, V> prune,
            Listener<V> listener,
            Runnable onAccessChange) {
        this.blank = blank;
        this.prune = prune;
        this.listener = listener;
        this.onAccessChange = onAccessChange;
    }

    /** Completes once each scope is listed or turns out to be forbidden. It never gives up. */
    public CompletableFuture<Void> start(Namespaces namespaces, Function<String, Informable<R>> select) {
        return CompletableFuture.allOf(namespaces.scopes().stream()
                .map(scope -> start(scope, () -> select.apply(scope)))
                .toArray(CompletableFuture<?>[]::new));
    }

    /** Why what is held of the namespace may be incomplete or stale, as a problem of that field. */
    public Optional<Problem> problemIn(String namespace, String field) {
        if (isCurrent(namespace)) {
            return Optional.empty();
        }
        String plural = HasMetadata.getPlural(blank.get().getClass());
        if (covers(unserved, namespace)) {
            return Optional.of(Problem.at(
                    Reason.ALLOCATION_UNRESOLVED,
                    field,
                    "the cluster does not serve " + plural + " in "
                            + HasMetadata.getApiVersion(blank.get().getClass()) + "; install their CRD"));
        }
        if (incomplete.contains(namespace)) {
            return Optional.of(
                    Problem.at(
                            Reason.ALLOCATION_UNRESOLVED,
                            field,
                            "the " + plural + " in " + namespace
                                    + " are too large for the operator's memory; delete those with"
                                    + " very many labels, ports or rules, or with long annotations, or raise its resources.limits.memory"));
        }
        if (!covers(forbidden, namespace)) {
            return Optional.of(new Problem(Reason.PROGRESSING, "listing the " + plural));
        }
        String where = forbidden.contains(Namespaces.CLUSTER) ? "; grant that in a ClusterRole" : " in " + namespace;
        return Optional.of(Problem.at(
                Reason.PERMISSION_DENIED, field, "the operator needs the right to list and watch " + plural + where));
    }

    boolean isCurrent(String namespace) {
        return covers(listed, namespace)
                && !covers(forbidden, namespace)
                && !covers(unserved, namespace)
                && !incomplete.contains(namespace);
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
        synchronized (this) {
            named.clear();
        }
    }

    /** Keeps these annotations of the selected objects from now on, and fetches those that it has dropped. */
    synchronized NamedAnnotations<V> keep(String namespace, Set<String> keys, Predicate<V> selects, Runnable wake) {
        NamedAnnotations<V> wanted = new NamedAnnotations<>(keys, selects, wake, closed -> drop(namespace, closed));
        named.put(namespace, wanted);
        if (!has(namespace, wanted)) {
            wanted.noteMissing();
            startReread(namespace);
        }
        return wanted;
    }

    private synchronized void drop(String namespace, NamedAnnotations<V> unwanted) {
        named.remove(namespace, unwanted);
    }

    private boolean has(String namespace, NamedAnnotations<V> wanted) {
        return byNamespace.getOrDefault(namespace, Collections.emptyNavigableMap()).entrySet().stream()
                .filter(view -> wanted.selects.test(view.getValue()))
                .map(view -> bases.get(namespace + "/" + view.getKey()))
                .allMatch(basis -> basis == null || basis.annotations().containsAll(wanted.keys));
    }

    private void startReread(String namespace) {
        if (rereading.add(namespace)) {
            REREADS.execute(() -> reread(namespace, 1));
        }
    }

    /** The watch goes on meanwhile, and brings whatever has another version than the cache. */
    private void reread(String namespace, int attempt) {
        try {
            requireNonNull(lists.getOrDefault(namespace, lists.get(Namespaces.CLUSTER)))
                    .forEachIn(namespace, this::putIfSameVersion);
        } catch (KubernetesClientException failure) {
            if (Backoff.isWorthLogging(attempt)) {
                LOG.warn(
                        "Cannot read the namespace {} again, and will keep trying: {}",
                        namespace,
                        Text.causeOf(failure));
            }
        }
        if (!finishReread(namespace)) {
            var unused = REREADS.schedule(
                    () -> reread(namespace, attempt + 1),
                    Backoff.after(attempt, Backoff.LONGEST).toMillis(),
                    TimeUnit.MILLISECONDS);
        }
    }

    private synchronized void putIfSameVersion(R resource) {
        Basis basis = bases.get(keyOf(resource));
        if (basis != null && basis.version().equals(resource.getMetadata().getResourceVersion())) {
            put(resource);
        }
    }

    private synchronized boolean finishReread(String namespace) {
        List.copyOf(named.get(namespace)).stream()
                .filter(wanted -> !wanted.areCached() && has(namespace, wanted))
                .forEach(NamedAnnotations::noteCached);
        return named.get(namespace).stream().allMatch(NamedAnnotations::areCached)
                && !allowances.hasRoomAgain(namespace)
                && rereading.remove(namespace);
    }

    private synchronized void put(R resource) {
        String key = keyOf(resource);
        V bare = prune.apply(resource, annotation -> false);
        Set<String> annotations = Set.copyOf(named.get(namespaceOf(key)).stream()
                .filter(wanted -> wanted.selects.test(bare))
                .flatMap(wanted -> wanted.keys.stream())
                .toList());
        V view = annotations.isEmpty() ? bare : prune.apply(resource, annotations::contains);
        String namespace = namespaceOf(key);
        bases.put(key, new Basis(resource.getMetadata().getResourceVersion(), annotations));
        if (allowances.admit(namespace, nameOf(key), ViewSize.of(view))) {
            change(key, view);
        }
        reviewRoom(namespace);
    }

    private synchronized void remove(String key) {
        bases.remove(key);
        change(key, null);
        allowances.remove(namespaceOf(key), nameOf(key));
        reviewRoom(namespaceOf(key));
    }

    private void reviewRoom(String namespace) {
        if (allowances.hasLeftOut(namespace) ? incomplete.add(namespace) : incomplete.remove(namespace)) {
            onAccessChange.run();
        }
        if (allowances.hasRoomAgain(namespace)) {
            startReread(namespace);
        }
    }

    /** Starts the scope if need be, and does not wait for it. */
    void follow(String scope, Supplier<Informable<R>> resources) {
        CompletableFuture<Void> unused = start(scope, resources);
    }

    /** The one to report. What needs someone's help comes before a list that is under way. */
    static Optional<Problem> worst(Stream<Optional<Problem>> problems) {
        return problems.flatMap(Optional::stream).min(comparing(Problem::reason));
    }

    /** Only the first call for a scope starts anything. */
    CompletableFuture<Void> start(String scope, Supplier<Informable<R>> resources) {
        CompletableFuture<Void> answer = new CompletableFuture<>();
        CompletableFuture<Void> earlier = answered.putIfAbsent(scope, answer);
        if (earlier != null) {
            return earlier;
        }
        StreamedList<R> list = new StreamedList<>(resources.get());
        lists.put(scope, list);
        SharedIndexInformer<R> informer = list.informer(item -> {
                    put(item);
                    return stubOf(keyOf(item));
                })
                .itemStore(new Store(scope));
        informer.exceptionHandler((started, failure) -> {
            if (isForbidden(failure) || hasCode(failure, 404)) {
                boolean isAwaited = forbidden.contains(scope) || unserved.contains(scope);
                if ((isForbidden(failure) ? forbidden : unserved).add(scope)) {
                    (isForbidden(failure) ? unserved : forbidden).remove(scope);
                    onAccessChange.run();
                    answer.complete(null);
                }
                if (!isAwaited) {
                    awaitWatch(scope, informer);
                }
            }
            return true;
        });
        informers.add(informer);
        // As it always tries again, its start fails only by being closed.
        Daemons.fatalIfFails(informer.start().handle((started, closed) -> {
            if (closed == null) {
                noteListed(scope);
            }
            return answer.complete(null);
        }));
        return answer;
    }

    void noteListed(String scope) {
        answered.putIfAbsent(scope, CompletableFuture.completedFuture(null));
        listed.add(scope);
        onAccessChange.run();
    }

    /** An informer tells of failures, but not of their end. It watches again only after it has listed again. */
    private void awaitWatch(String scope, SharedIndexInformer<R> informer) {
        Daemons.fatalIfFails(CompletableFuture.runAsync(
                () -> {
                    if (informer.isWatching()) {
                        forbidden.remove(scope);
                        unserved.remove(scope);
                        onAccessChange.run();
                    } else if (informer.isRunning()) {
                        awaitWatch(scope, informer);
                    }
                },
                IN_A_WHILE));
    }

    /** Whether the API server answered 403. */
    public static boolean isForbidden(Throwable failure) {
        return hasCode(failure, 403);
    }

    private static boolean hasCode(Throwable failure, int code) {
        return Throwables.getCausalChain(failure).stream()
                .anyMatch(cause -> cause instanceof KubernetesClientException refusal && refusal.getCode() == code);
    }

    private static boolean covers(Set<String> scopes, String namespace) {
        return scopes.contains(namespace) || scopes.contains(Namespaces.CLUSTER);
    }

    /** One for each informer, which removes from its store whatever its own list lacks. */
    private final class Store implements ItemStore<R> {
        private final String scope;

        Store(String scope) {
            this.scope = scope;
        }

        @Override
        public String getKey(R resource) {
            return keyOf(resource);
        }

        /** A stub stands for an item of a list, which was taken as it arrived. */
        @Override
        public @Nullable R put(String key, R resource) {
            R before = get(key);
            if (resource.getMetadata().getResourceVersion() != null) {
                PrunedCache.this.put(resource);
            }
            return before;
        }

        @Override
        public @Nullable R remove(String key) {
            R before = get(key);
            PrunedCache.this.remove(key);
            return before;
        }

        @Override
        public @Nullable R get(String key) {
            return bases.containsKey(key) ? stubOf(key) : null;
        }

        @Override
        public Stream<String> keySet() {
            return bases.keySet().stream()
                    .filter(key -> scope.equals(Namespaces.CLUSTER) || scope.equals(namespaceOf(key)));
        }

        @Override
        public Stream<R> values() {
            return keySet().map(PrunedCache.this::stubOf);
        }

        @Override
        public int size() {
            return (int) keySet().count();
        }

        @Override
        public boolean isFullState() {
            return false;
        }
    }

    void change(String key, @Nullable V after) {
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

    /** The informer needs no more of a resource than its name. */
    private R stubOf(String key) {
        ObjectMeta metadata = new ObjectMeta();
        metadata.setNamespace(namespaceOf(key));
        metadata.setName(nameOf(key));
        R stub = blank.get();
        stub.setMetadata(metadata);
        return stub;
    }

    private static String keyOf(HasMetadata resource) {
        return requireNonNullElse(resource.getMetadata().getNamespace(), "") + "/"
                + resource.getMetadata().getName();
    }

    private static String namespaceOf(String key) {
        return key.substring(0, key.indexOf('/'));
    }

    private static String nameOf(String key) {
        return key.substring(key.indexOf('/') + 1);
    }
}
