package dev.allocsync.cli.kubernetes;

import com.google.common.base.Strings;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.KubernetesResourceList;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.client.dsl.Listable;
import java.util.function.Consumer;

/** Lists a kind a page at a time, so that a large cluster's objects are never all in memory. */
public final class Pages {
    private static final long PAGE = 500;

    private Pages() {}

    public static <R extends HasMetadata> void forEach(
            Listable<? extends KubernetesResourceList<R>> kind, Consumer<R> action) {
        String next = null;
        do {
            KubernetesResourceList<R> page = kind.list(
                    new ListOptionsBuilder().withLimit(PAGE).withContinue(next).build());
            page.getItems().forEach(action);
            next = page.getMetadata().getContinue();
        } while (!Strings.isNullOrEmpty(next));
    }
}
