package dev.allocsync.consul;

import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import dev.allocsync.model.Text;
import dev.allocsync.plan.Change;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Packs changes into as few transactions as Consul's limits allow. One refused change fails no other. */
final class Transactions {
    private static final int MAX_OPERATIONS = 64;
    private static final int MAX_BYTES = 500 * 1024;

    private final ConsulClient client;
    private final Token token;
    private final Versions versions;
    private final Revocations revocations;
    private final List<Registry.Outcome> outcomes = new ArrayList<>();
    private final List<Part> open = new ArrayList<>();
    private int openOperations;
    private int openBytes;
    private boolean metOutage;

    Transactions(ConsulClient client, Token token, Versions versions, Revocations revocations) {
        this.client = client;
        this.token = token;
        this.versions = versions;
        this.revocations = revocations;
    }

    void add(Part part) {
        int bytes = part.operations().stream()
                .mapToInt(operation -> operation.length + 1)
                .sum();
        if (openOperations + part.operations().size() > MAX_OPERATIONS || openBytes + bytes > MAX_BYTES) {
            flush();
        }
        open.add(part);
        openOperations += part.operations().size();
        openBytes += bytes;
    }

    void fail(Change change, ConsulFailure failure) {
        metOutage |= failure.isOutage();
        outcomes.add(new Registry.Outcome(
                change, failure.needing("service", change.entry().definition().name(), "write")));
    }

    boolean metOutage() {
        return metOutage;
    }

    List<Registry.Outcome> finish() {
        flush();
        return outcomes;
    }

    private void flush() {
        send(List.copyOf(open));
        open.clear();
        openOperations = 0;
        openBytes = 0;
    }

    private void send(List<Part> parts) {
        if (metOutage) {
            return;
        }
        List<Part> owners = parts.stream()
                .flatMap(part -> part.operations().stream().map(operation -> part))
                .toList();
        try {
            TxnAnswer answer = owners.isEmpty() ? TxnAnswer.EMPTY : TxnAnswer.to(body(parts), client, token);
            if (!answer.errors().isEmpty()) {
                sendWithout(answer.errors(), owners, parts);
            } else if (answer.results().size()
                    < parts.stream().mapToInt(Part::sets).sum()) {
                // A service that cannot be set gives no error, only no result.
                throw new ConsulFailure(
                        ConsulFailure.Kind.OUT_OF_STEP, "Consul accepted a transaction, but did not store all of it");
            } else {
                answer.noteIn(versions);
                parts.forEach(this::succeed);
            }
        } catch (ConsulFailure failure) {
            if (failure.kind() == ConsulFailure.Kind.UNAVAILABLE) {
                revocations.add(
                        parts.stream().flatMap(part -> part.guard().stream()).toList());
            }
            if (failure.kind() == ConsulFailure.Kind.REFUSED && parts.size() > 1) {
                Lists.partition(parts, (parts.size() + 1) / 2).forEach(this::send);
            } else {
                parts.forEach(part -> fail(part.change(), failure));
            }
        }
    }

    private void succeed(Part part) {
        if (part.change() instanceof Change.Deregister) {
            versions.forget(part.change().entry());
        } else if (part.change() instanceof Change.Register register) {
            register.surplus().forEach(check -> versions.note(check.id(), null));
        }
        outcomes.add(new Registry.Outcome(part.change(), null));
    }

    /** The transaction was rolled back as a whole. */
    private void sendWithout(List<TxnAnswer.Refusal> refusals, List<Part> owners, List<Part> parts) {
        Set<Part> refused = Sets.newIdentityHashSet();
        for (TxnAnswer.Refusal refusal : refusals) {
            Part part = owners.get(Math.max(0, Math.min(refusal.opIndex(), owners.size() - 1)));
            String words = Text.cut(Text.oneLine(token.redact(refusal.what())), 300);
            if (refused.add(part)) {
                fail(part.change(), new ConsulFailure(kindOf(words), "Consul answered \"" + words + "\""));
            }
        }
        send(parts.stream().filter(part -> !refused.contains(part)).toList());
    }

    private static ConsulFailure.Kind kindOf(String words) {
        if (ConsulClient.isDenial(words)) {
            return ConsulFailure.Kind.DENIED;
        }
        return words.contains("Missing") || words.contains("index is stale")
                ? ConsulFailure.Kind.OUT_OF_STEP
                : ConsulFailure.Kind.REFUSED;
    }

    private static byte[] body(List<Part> parts) {
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        for (Part part : parts) {
            for (byte[] operation : part.operations()) {
                body.write(body.size() == 0 ? '[' : ',');
                body.writeBytes(operation);
            }
        }
        body.write(']');
        return body.toByteArray();
    }
}
