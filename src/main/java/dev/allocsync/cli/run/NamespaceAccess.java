package dev.allocsync.cli.run;

import com.google.common.collect.Comparators;
import com.google.common.collect.Sets;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.model.Text;
import dev.allocsync.source.Namespaces;
import dev.allocsync.threads.Daemons;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Which of the listed namespaces the operator may read. Deleting a namespace deletes the operator's Role there. */
record NamespaceAccess(Namespaces open, Set<String> forbidden) {
    private static final Logger LOG = LoggerFactory.getLogger(NamespaceAccess.class);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(30);

    /** @throws KubernetesClientException if none can be listed, or on any failure but a 403 */
    static NamespaceAccess of(KubernetesClient kubernetes, Namespaces wanted) {
        if (wanted.isAll()) {
            list(kubernetes, wanted);
            return new NamespaceAccess(wanted, Set.of());
        }
        Set<String> forbidden = new TreeSet<>();
        for (String name : wanted.listed()) {
            try {
                list(kubernetes, new Namespaces(Set.of(name)));
            } catch (KubernetesClientException failure) {
                forbidden.add(name);
                if (failure.getCode() != 403 || forbidden.equals(wanted.listed())) {
                    throw failure;
                }
            }
        }
        forbidden.forEach(name -> LOG.warn(
                "Not watching the namespace {}, as its workloads may not be listed; its instances stay in Consul",
                name));
        return new NamespaceAccess(new Namespaces(Set.copyOf(Sets.difference(wanted.listed(), forbidden))), forbidden);
    }

    void whenOneOpens(KubernetesClient kubernetes, Duration interval, Consumer<String> action) {
        if (forbidden.isEmpty()) {
            return;
        }
        Daemons.start("namespaces", () -> action.accept(awaitOne(kubernetes, interval)));
    }

    private String awaitOne(KubernetesClient kubernetes, Duration interval) {
        while (true) {
            Uninterruptibles.sleepUninterruptibly(Comparators.min(interval, LONGEST_PAUSE));
            for (String name : forbidden) {
                try {
                    list(kubernetes, new Namespaces(Set.of(name)));
                    return name;
                } catch (KubernetesClientException failure) {
                    LOG.debug("Still cannot list the workloads of {}: {}", name, Text.causeOf(failure));
                }
            }
        }
    }

    private static void list(KubernetesClient kubernetes, Namespaces namespaces) {
        namespaces
                .scopesOf(kubernetes.resources(ConsulWorkload.class))
                .forEach(scope ->
                        scope.list(new ListOptionsBuilder().withLimit(1L).build()));
    }
}
