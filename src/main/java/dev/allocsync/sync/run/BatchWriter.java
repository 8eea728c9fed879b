package dev.allocsync.sync.run;

import com.google.common.collect.LinkedListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import dev.allocsync.consul.Access;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import dev.allocsync.plan.Change;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.Input;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Writes one batch, each change under the right token. Only a workload's own token gives it a name. The operator's may
 * keep the health of an entry that exists, and remove it: so a dead token leaves nothing stale, and the changes of many
 * identities can share a transaction.
 */
final class BatchWriter {
    private final Registry registry;
    private final Effect.Write request;
    private final List<Location.Outcome> outcomes = new ArrayList<>();
    private final Set<Token> ended = new HashSet<>();
    private final Map<String, Boolean> readable = new HashMap<>();
    private boolean metOutage;

    BatchWriter(Registry registry, Effect.Write request) {
        this.registry = registry;
        this.request = request;
    }

    static Input failed(Effect.Write request, ConsulFailure failure) {
        List<Location.Outcome> outcomes =
                Lists.transform(request.items(), item -> Location.Outcome.failed(item.change(), failure));
        return new Input.Written(request, outcomes, Set.of());
    }

    Input write() throws ConsulFailure {
        FirstNode fence = request.fence();
        if (fence == null) {
            writeEach();
        } else {
            List<Change.SetHealth> changes = Lists.transform(request.items(), item -> (Change.SetHealth) item.change());
            outcomes.addAll(registry.at(request.location()).writeFenced(changes, fence));
        }
        return new Input.Written(request, outcomes, ended);
    }

    private void writeEach() throws ConsulFailure {
        ListMultimap<Token, Change> byOwnToken = LinkedListMultimap.create();
        List<Change> forOperator = new ArrayList<>();
        IdentityHashMap<Change, Token> fallbacks = new IdentityHashMap<>();
        boolean isShared = request.isTransaction()
                && request.items().stream()
                                .map(Effect.Write.Item::access)
                                .distinct()
                                .count()
                        > 1;
        for (Effect.Write.Item item : request.items()) {
            Change change = item.change();
            Token own = ownTokenFor(item);
            if (item.mayBeHidden() && !mayRead(nameOf(change))) {
                // Writing it again would never end.
                outcomes.add(Location.Outcome.failed(
                        change,
                        ConsulFailure.hidden("Consul does not show what was registered", nameOf(change))
                                .under(request.operatorToken())));
            } else if (own != null && (change instanceof Change.Register || !isShared)) {
                byOwnToken.put(own, change);
            } else {
                forOperator.add(change);
                fallbacks.compute(change, (same, none) -> own);
            }
        }
        byOwnToken.asMap().forEach((token, changes) -> forOperator.addAll(writeAs(token, List.copyOf(changes), true)));
        ListMultimap<Token, Change> denied = LinkedListMultimap.create();
        for (Location.Outcome outcome : write(forOperator, request.operatorToken())) {
            Token own = isDenied(outcome) ? fallbacks.get(outcome.change()) : null;
            if (own != null && own.isUsable()) {
                denied.put(own, outcome.change());
            } else {
                outcomes.add(outcome);
            }
        }
        denied.asMap().forEach((token, changes) -> writeAs(token, List.copyOf(changes), false));
    }

    /** An entry that another token wrote may have a name that this one may not touch. */
    private static @Nullable Token ownTokenFor(Effect.Write.Item item) {
        Entry entry = item.change().entry();
        return item.access() instanceof Access.Granted granted
                        && (item.change() instanceof Change.Register
                                || (entry.settled()
                                        && entry.writer().equals(granted.token().mark())))
                ? granted.token()
                : null;
    }

    /** Returns the changes that are left to the operator's token, if that has not been tried. */
    private List<Change> writeAs(Token token, List<Change> changes, boolean mayFallBack) {
        List<Change> left = new ArrayList<>();
        for (Location.Outcome outcome : write(changes, token)) {
            if (isDenied(outcome) && mayFallBack && !(outcome.change() instanceof Change.Register)) {
                left.add(outcome.change());
            } else if (!isDenied(outcome) || token.isUsable()) {
                outcomes.add(outcome);
            }
        }
        if (!token.isUsable()) {
            ended.add(token);
        }
        return left;
    }

    private List<Location.Outcome> write(List<Change> changes, Token token) {
        List<Location.Outcome> results = changes.isEmpty() || metOutage
                ? List.of()
                : Requests.locate(registry, request.location(), request.agent()).write(changes, token);
        metOutage |= results.stream()
                .anyMatch(outcome ->
                        outcome.failure() != null && outcome.failure().isOutage());
        return results.stream()
                .map(outcome -> outcome.failure() == null
                        ? outcome
                        : Location.Outcome.failed(
                                outcome.change(), outcome.failure().under(token)))
                .toList();
    }

    private boolean mayRead(String service) throws ConsulFailure {
        Boolean known = readable.get(service);
        if (known == null) {
            known = registry.mayRead(service);
            readable.put(service, known);
        }
        return known;
    }

    private static String nameOf(Change change) {
        return change.entry().definition().name();
    }

    private static boolean isDenied(Location.Outcome outcome) {
        return outcome.failure() != null && outcome.failure().kind() == ConsulFailure.Kind.DENIED;
    }
}
