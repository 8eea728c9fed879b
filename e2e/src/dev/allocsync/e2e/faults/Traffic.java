package dev.allocsync.e2e.faults;

import com.fasterxml.jackson.databind.JsonNode;
import dev.allocsync.e2e.rig.ConsulRequest;
import dev.allocsync.e2e.rig.Json;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiPredicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Guards what is known of the operator's writes to Consul, as they end at the proxy. */
final class Traffic {
    private static final Pattern HARM = Pattern.compile("deregister|\"delete|\"critical\"");

    private final Strangers strangers;
    private final Replicas replicas;
    private final Journal journal;
    private final List<Overtaken> overtaken = new ArrayList<>();
    private Instant newest = Instant.MIN;
    private int writes;

    /** A write that the operator had given up on, and that ended after one that was sent later. */
    private record Overtaken(ConsulRequest write, Instant ended) {}

    Traffic(Strangers strangers, Replicas replicas, Journal journal) {
        this.replicas = replicas;
        this.strangers = strangers;
        this.journal = journal;
    }

    synchronized void ended(ConsulRequest request) {
        if (!request.isWrite()) {
            return;
        }
        writes++;
        strangers.judge(request);
        if (request.path().startsWith("/v1/acl/")) {
            // Logins and logouts run beside the other writes, and their bodies hold a token.
            journal.note("write " + request.path());
            return;
        }
        Instant now = Instant.now();
        boolean isNewest = !request.time().isBefore(newest);
        boolean late = !isNewest && wasGivenUp(request.time(), now);
        journal.note(
                (late ? "late write of " + request.time() + " " : "write ") + request.path() + " " + request.body());
        if (late) {
            overtaken.add(new Overtaken(request, now));
        } else if (isNewest) {
            newest = request.time();
        }
    }

    synchronized int writes() {
        return writes;
    }

    synchronized int lateWrites() {
        return overtaken.size();
    }

    /**
     * Whether a late write that removes this very instance, or calls it critical, can have landed in the gap.
     *
     * @param beyondRecall whether nothing could stop a write that was sent and ended at those times
     */
    synchronized boolean explains(Promises.Gap gap, BiPredicate<Instant, Instant> beyondRecall) {
        return overtaken.stream()
                .filter(late -> beyondRecall.test(late.write().time(), late.ended()))
                .filter(late -> late.write().time().isBefore(gap.before())
                        && late.ended().isAfter(gap.after()))
                .flatMap(late -> operationsOf(late.write()))
                .anyMatch(operation -> gap.subject().isNamedIn(operation)
                        && HARM.matcher(operation).find());
    }

    /** Writes run side by side. While the operator waits for one, it must keep that one in order with the others. */
    private boolean wasGivenUp(Instant sent, Instant ended) {
        return !ended.isBefore(sent.plus(Site.REQUEST_TIMEOUT)) || replicas.stoppedBetween(sent, ended);
    }

    private static Stream<String> operationsOf(ConsulRequest write) {
        return write.path().equals("/v1/txn")
                ? Json.parse(write.body()).valueStream().map(JsonNode::toString)
                : Stream.of(write.path() + " " + write.body());
    }
}
