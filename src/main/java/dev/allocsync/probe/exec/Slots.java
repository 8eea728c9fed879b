package dev.allocsync.probe.exec;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Bounds the scripts under way, so that hung ones starve no other. A script holds one of a few starting slots only
 * until it proves slow, and those known to hang get half of the open slots at most. Namespaces take turns, and each
 * leaves a quarter to the others. For one thread.
 */
final class Slots {
    private final int maxStarting;
    private final int maxOpen;
    private final Map<String, Set<Claim>> sound = new LinkedHashMap<>();
    private final Map<String, Set<Claim>> suspects = new LinkedHashMap<>();
    private final Set<Claim> starting = new HashSet<>();
    private final Set<Claim> open = new HashSet<>();
    private final Multiset<String> openByNamespace = HashMultiset.create();

    final class Claim {
        private final Map<String, Set<Claim>> queues;
        private final String namespace;
        private final Consumer<Claim> onGrant;

        private Claim(Map<String, Set<Claim>> queues, String namespace, Consumer<Claim> onGrant) {
            this.queues = queues;
            this.namespace = namespace;
            this.onGrant = onGrant;
        }

        /** The script is slow: it stays open, and lets another start. */
        void linger() {
            starting.remove(this);
            grant();
        }

        /** The script has ended, or is no longer wanted. */
        void release() {
            queues.computeIfPresent(namespace, (unused, queue) -> queue.remove(this) && queue.isEmpty() ? null : queue);
            if (open.remove(this)) {
                openByNamespace.remove(namespace);
            }
            linger();
        }
    }

    Slots(int maxStarting, int maxOpen) {
        this.maxStarting = maxStarting;
        this.maxOpen = maxOpen;
    }

    /** @param suspect whether the script hung at its last run */
    Claim claim(String namespace, boolean suspect, Consumer<Claim> onGrant) {
        Claim claim = new Claim(suspect ? suspects : sound, namespace, onGrant);
        claim.queues.computeIfAbsent(namespace, unused -> new LinkedHashSet<>()).add(claim);
        grant();
        return claim;
    }

    private void grant() {
        while (starting.size() < maxStarting && open.size() < maxOpen) {
            Claim next = takeTurn(sound)
                    .or(() -> open.size() < maxOpen / 2 ? takeTurn(suspects) : Optional.empty())
                    .orElse(null);
            if (next == null) {
                return;
            }
            openByNamespace.add(next.namespace);
            starting.add(next);
            open.add(next);
            next.onGrant.accept(next);
        }
    }

    private Optional<Claim> takeTurn(Map<String, Set<Claim>> queues) {
        return queues.keySet().stream()
                .filter(namespace -> openByNamespace.count(namespace) < maxOpen - maxOpen / 4)
                .findFirst()
                .map(namespace -> takeFirst(queues, namespace));
    }

    private static Claim takeFirst(Map<String, Set<Claim>> queues, String namespace) {
        Set<Claim> queue = requireNonNull(queues.remove(namespace));
        Claim first = queue.iterator().next();
        queue.remove(first);
        if (!queue.isEmpty()) {
            queues.put(namespace, queue);
        }
        return first;
    }
}
