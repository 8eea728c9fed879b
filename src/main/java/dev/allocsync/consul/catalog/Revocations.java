package dev.allocsync.consul.catalog;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.model.Entry;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Guards one node's transactions that got no answer, and makes sure that they can land no more. Each depends on the
 * versions that it names, so it is enough to raise one of those: by a change, and its undoing, in one transaction.
 */
final class Revocations {
    private static final Logger LOG = LoggerFactory.getLogger(Revocations.class);

    private final ConsulClient client;
    private final Set<List<Guard>> pending = ConcurrentHashMap.newKeySet();

    /** @param check null if the version is the service's */
    record Guard(String entry, @Nullable String check, long version) {
        boolean holdsFor(@Nullable Entry found) {
            if (found == null || check == null) {
                return found != null && found.version() == version;
            }
            Entry.CheckState state = found.check(check);
            return state != null && state.version() == version;
        }
    }

    Revocations(ConsulClient client) {
        this.client = client;
    }

    /** @param guards those of one transaction */
    void add(List<Guard> guards) {
        if (!guards.isEmpty()) {
            pending.add(guards);
        }
    }

    List<List<Guard>> pending() {
        return List.copyOf(pending);
    }

    /**
     * Returns the entries with their new versions. A revocation that gets no answer either waits for the next read.
     *
     * @param transactions those that were pending before the entries were read
     */
    List<Entry> revoke(List<List<Guard>> transactions, List<Entry> entries) {
        if (transactions.isEmpty()) {
            return entries;
        }
        Map<String, Entry> byId = new LinkedHashMap<>(Maps.uniqueIndex(entries, Entry::id));
        for (List<Guard> guards : transactions) {
            try {
                if (guards.stream().allMatch(guard -> guard.holdsFor(byId.get(guard.entry())))) {
                    raiseOneOf(guards, byId);
                }
            } catch (ConsulFailure failure) {
                LOG.debug("Cannot revoke an unanswered write: {}", failure.getMessage());
                if (failure.isOutage()) {
                    break;
                }
            }
            pending.remove(guards);
        }
        return List.copyOf(byId.values());
    }

    private void raiseOneOf(List<Guard> guards, Map<String, Entry> byId) throws ConsulFailure {
        for (Guard guard : guards) {
            Entry entry = requireNonNull(byId.get(guard.entry()));
            List<Operation> touch = touch(entry, guard);
            if (!touch.isEmpty()) {
                // It changes nothing that anyone sees, so a leader past its term may send it too.
                byId.put(
                        entry.id(),
                        TxnAnswer.toAllOf(touch, client, true).versions().apply(entry));
                return;
            }
        }
    }

    private static List<Operation> touch(Entry entry, Guard guard) {
        if (guard.check() != null) {
            Entry.CheckState check = requireNonNull(entry.check(guard.check()));
            return List.of(
                    Operation.on(
                            Operation.Verb.SET,
                            entry,
                            check.withStatus(check.status(), check.output() + " "),
                            guard.version()),
                    Operation.on(Operation.Verb.SET, entry, check, null));
        }
        if (!entry.definition().taggedAddresses().isEmpty()) {
            // A transaction would drop them.
            return List.of();
        }
        return List.of(
                Operation.on(Operation.Verb.SET, entry.writtenBy(entry.writer() + "-"), guard.version()),
                Operation.on(Operation.Verb.SET, entry, null));
    }
}
