package dev.allocsync.consul.catalog;

import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import com.google.common.primitives.Ints;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.Json;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import dev.allocsync.plan.Change;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Packs changes into as few transactions as Consul's limits allow. One refused change fails no other. */
final class Transactions {
    static final int MAX_OPERATIONS = 64;
    private static final int MAX_BYTES = 500 * 1024;

    private final ConsulClient client;
    private final Token token;
    private final Revocations revocations;
    /** The operations that each transaction starts with. */
    private final List<byte[]> fence;

    private final List<Location.Outcome> outcomes = new ArrayList<>();
    private final List<EncodedChange> open = new ArrayList<>();
    private int openOperations;
    private int openBytes;
    private boolean metOutage;

    Transactions(ConsulClient client, Token token, Revocations revocations, @Nullable FirstNode fence) {
        this.fence = fence == null ? List.of() : List.of(Json.write(Operation.fence(fence)));
        this.client = client;
        this.token = token;
        this.revocations = revocations;
    }

    void add(EncodedChange change) {
        if (fence.size() + openOperations + change.operations().size() > MAX_OPERATIONS
                || openBytes + change.bytes() > MAX_BYTES) {
            flush();
        }
        open.add(change);
        openOperations += change.operations().size();
        openBytes += change.bytes();
    }

    void fail(Change change, ConsulFailure failure) {
        metOutage |= failure.isOutage();
        outcomes.add(Location.Outcome.failed(
                change, failure.needing("service", change.entry().definition().name(), "write")));
    }

    boolean metOutage() {
        return metOutage;
    }

    List<Location.Outcome> finish() {
        flush();
        return outcomes;
    }

    private void flush() {
        send(List.copyOf(open));
        open.clear();
        openOperations = 0;
        openBytes = 0;
    }

    private void send(List<EncodedChange> changes) {
        if (metOutage) {
            return;
        }
        try {
            boolean isEmpty =
                    changes.stream().allMatch(change -> change.operations().isEmpty());
            TxnAnswer answer = isEmpty ? TxnAnswer.EMPTY : TxnAnswer.to(body(changes), client, token, !fence.isEmpty());
            if (answer.errors().stream().anyMatch(refusal -> refusal.opIndex() < fence.size())) {
                throw answer.errors().get(0).toFailure(token);
            }
            if (!answer.errors().isEmpty()) {
                sendWithout(answer.errors(), changes);
            } else if (answer.results().size()
                    < fence.size()
                            + changes.stream().mapToInt(EncodedChange::sets).sum()) {
                // A service that cannot be set gives no error, only no result.
                throw new ConsulFailure(
                        ConsulFailure.Kind.OUT_OF_STEP, "Consul accepted a transaction, but did not store all of it");
            } else {
                UnaryOperator<Entry> versions = answer.versions();
                changes.forEach(one -> outcomes.add(Location.Outcome.done(one.change(), versions.apply(one.entry()))));
            }
        } catch (ConsulFailure failure) {
            if (failure.kind() == ConsulFailure.Kind.UNAVAILABLE) {
                revocations.add(changes.stream()
                        .map(EncodedChange::guard)
                        .filter(Objects::nonNull)
                        .toList());
            }
            if (failure.kind() == ConsulFailure.Kind.REFUSED && changes.size() > 1) {
                Lists.partition(changes, (changes.size() + 1) / 2).forEach(this::send);
            } else {
                changes.forEach(one -> fail(one.change(), failure));
            }
        }
    }

    /** The transaction was rolled back as a whole. */
    private void sendWithout(List<TxnAnswer.Refusal> refusals, List<EncodedChange> changes) {
        List<EncodedChange> owners = changes.stream()
                .flatMap(change -> change.operations().stream().map(operation -> change))
                .toList();
        Set<EncodedChange> refused = Sets.newIdentityHashSet();
        for (TxnAnswer.Refusal refusal : refusals) {
            EncodedChange owner =
                    owners.get(Ints.constrainToRange(refusal.opIndex() - fence.size(), 0, owners.size() - 1));
            if (refused.add(owner)) {
                fail(owner.change(), refusal.toFailure(token));
            }
        }
        send(changes.stream().filter(change -> !refused.contains(change)).toList());
    }

    private byte[] body(List<EncodedChange> changes) {
        List<byte[]> operations = new ArrayList<>(fence);
        changes.forEach(change -> operations.addAll(change.operations()));
        ByteBuffer body = ByteBuffer.allocate(
                operations.stream().mapToInt(operation -> operation.length + 1).sum() + 1);
        operations.forEach(
                operation -> body.put((byte) (body.position() == 0 ? '[' : ',')).put(operation));
        return body.put((byte) ']').array();
    }
}
