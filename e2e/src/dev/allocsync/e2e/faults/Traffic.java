package dev.allocsync.e2e.faults;

import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Comparators;
import com.google.common.collect.Range;
import dev.allocsync.e2e.rig.ConsulProxy;
import dev.allocsync.e2e.rig.ConsulRequest;
import dev.allocsync.e2e.rig.Json;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Guards what is known of the operator's requests to Consul, as they end at a proxy. */
final class Traffic {
    private static final Pattern HARM = Pattern.compile("deregister|\"delete|\"critical\"");

    private final Site site;
    private final Strangers strangers;
    private final Excuses excuses;
    private final Journal journal;
    private final List<Overtaken> overtaken = new ArrayList<>();
    private Instant newest = Instant.MIN;
    private int writes;

    /** A write that the operator had given up on, and that ended after one that was sent later. */
    private record Overtaken(ConsulRequest write, Instant ended) {}

    Traffic(Site site, Strangers strangers, Excuses excuses, Journal journal) {
        this.site = site;
        this.strangers = strangers;
        this.excuses = excuses;
        this.journal = journal;
    }

    /** @param status negative if there was no answer */
    synchronized void ended(ConsulProxy proxy, ConsulRequest request, int status) {
        Instant now = Instant.now();
        boolean wasSlow =
                !request.hasParameter("index") && now.isAfter(request.time().plus(Site.REQUEST_TIMEOUT));
        if (status < 0 || status == 429 || status >= 500 || wasSlow) {
            journal.note("failed or slow, with " + status + ": " + request.method() + " " + request.path());
            excuses.requestFailed(
                    site.writtenThrough(proxy),
                    request.hasParameter("index")
                            ? Range.singleton(now)
                            : Range.closed(
                                    request.time(),
                                    Comparators.min(now, request.time().plus(Site.REQUEST_TIMEOUT))));
        }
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
        if (request.path().equals("/v1/agent/service/register")) {
            excuses.registeredWithAgent(
                    Subject.namedIn(request.body()).collect(toSet()), Range.closed(request.time(), now));
        }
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

    /** Call it once, after the run, when it is known which replicas exited. */
    synchronized void excuseLateWrites() {
        for (Overtaken late : overtaken) {
            Set<Subject> harmed = isBeyondRecall(late)
                    ? operationsOf(late.write())
                            .filter(HARM.asPredicate())
                            .flatMap(Subject::namedIn)
                            .collect(toSet())
                    : Set.of();
            excuses.landedLate(
                    operationsOf(late.write()).flatMap(Subject::namedIn).collect(toSet()),
                    harmed,
                    Range.closed(late.write().time(), late.ended()));
        }
    }

    /** Only the replica that sent a write knows to revoke it. */
    private boolean isBeyondRecall(Overtaken late) {
        // A paused leader exits only once it has woken.
        return !site.hasConditionalWrites()
                || site.replicas()
                        .exitedBetween(
                                late.write().time(),
                                late.ended().plus(site.lease().multipliedBy(2)));
    }

    /** Writes run side by side. While the operator waits for one, it must keep that one in order with the others. */
    private boolean wasGivenUp(Instant sent, Instant ended) {
        return !ended.isBefore(sent.plus(Site.REQUEST_TIMEOUT))
                || site.replicas().stoppedBetween(sent, ended);
    }

    private static Stream<String> operationsOf(ConsulRequest write) {
        return write.path().equals("/v1/txn")
                ? Json.parse(write.body()).valueStream().map(JsonNode::toString)
                : Stream.of(write.path() + " " + write.body());
    }
}
