package dev.allocsync.source;

import io.fabric8.kubernetes.client.dsl.AnyNamespaceOperation;
import io.fabric8.kubernetes.client.dsl.MixedOperation;
import io.fabric8.kubernetes.client.dsl.Resource;
import java.util.List;
import java.util.Set;

/** The namespaces that an install watches: those listed, or all if none is. */
public record Namespaces(Set<String> listed) {
    /** The scope that stands for all namespaces, and for what has none. */
    static final String CLUSTER = "";

    public boolean isAll() {
        return listed.isEmpty();
    }

    public boolean watches(String namespace) {
        return isAll() || listed.contains(namespace);
    }

    /** What to list or watch, so that Roles suffice when namespaces are listed. */
    public <T, L, R extends Resource<T>> List<AnyNamespaceOperation<T, L, R>> scopesOf(MixedOperation<T, L, R> kind) {
        return scopes().stream().map(scope -> select(kind, scope)).toList();
    }

    public static <T, L, R extends Resource<T>> AnyNamespaceOperation<T, L, R> select(
            MixedOperation<T, L, R> kind, String scope) {
        return scope.equals(CLUSTER) ? kind.inAnyNamespace() : kind.inNamespace(scope);
    }

    Set<String> scopes() {
        return isAll() ? Set.of(CLUSTER) : listed;
    }

    String scopeOf(String namespace) {
        return isAll() ? CLUSTER : namespace;
    }
}
