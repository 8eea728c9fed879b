package dev.allocsync.consul;

import dev.allocsync.model.Entry;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Guards the transactions that got no answer, and makes sure that they can land no more. Each depends on the versions
 * that it names, so it is enough to raise one of those: by a change, and its undoing, in one transaction.
 */
final class Revocations {
    private static final Logger LOG = LoggerFactory.getLogger(Revocations.class);

    private final ConsulClient client;
    private final String node;
    private final Versions versions;
    private final Set<List<Guard>> pending = ConcurrentHashMap.newKeySet();

    /** @param subject the ID of the entry, or of one of its checks */
    record Guard(String entry, String subject, long version) {}

    Revocations(ConsulClient client, String node, Versions versions) {
        this.client = client;
        this.node = node;
        this.versions = versions;
    }

    /** @param guards those of one transaction */
    void add(List<Guard> guards) {
        if (!guards.isEmpty()) {
            pending.add(guards);
        }
    }

    /** One that gets no answer either waits for the next read. */
    void revoke(List<Entry> justRead) {
        for (List<Guard> guards : List.copyOf(pending)) {
            try {
                if (guards.stream().allMatch(this::holds)) {
                    revoke(guards, justRead);
                }
            } catch (ConsulFailure failure) {
                LOG.debug("Cannot revoke an unanswered write: {}", failure.getMessage());
                if (failure.isOutage()) {
                    return;
                }
            }
            pending.remove(guards);
        }
    }

    private boolean holds(Guard guard) {
        return versions.of(guard.subject()).equals(OptionalLong.of(guard.version()));
    }

    private void revoke(List<Guard> guards, List<Entry> entries) throws ConsulFailure {
        for (Guard guard : guards) {
            List<Operation> touch = entries.stream()
                    .filter(entry -> entry.id().equals(guard.entry()))
                    .findAny()
                    .map(entry -> touch(entry, guard))
                    .orElse(List.of());
            if (!touch.isEmpty()) {
                TxnAnswer.to(Json.write(touch), client, client.operatorToken()).noteIn(versions);
                return;
            }
        }
    }

    private List<Operation> touch(Entry entry, Guard guard) {
        Entry.CheckState check = entry.check(guard.subject());
        if (check != null) {
            Entry.CheckState other =
                    new Entry.CheckState(check.id(), check.name(), check.status(), check.output() + " ");
            return List.of(
                    Operation.on(node, Operation.Verb.SET, entry, other).onlyAt(guard.version()),
                    Operation.on(node, Operation.Verb.SET, entry, check));
        }
        if (!guard.subject().equals(entry.id())
                || !entry.definition().taggedAddresses().isEmpty()) {
            // A transaction would drop the tagged addresses.
            return List.of();
        }
        return List.of(
                Operation.on(node, Operation.Verb.SET, entry.writtenBy(entry.writer() + "-"))
                        .onlyAt(guard.version()),
                Operation.on(node, Operation.Verb.SET, entry));
    }
}
