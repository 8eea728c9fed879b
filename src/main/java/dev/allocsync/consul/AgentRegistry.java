package dev.allocsync.consul;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import dev.allocsync.model.Entry;
import dev.allocsync.plan.Change;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Registers with one agent, which probes and syncs to the catalog. An agent answers 200 even when it cannot sync, so
 * each read and each write is held against the catalog.
 */
final class AgentRegistry implements Registry {
    private final ConsulClient client;
    private final AgentNode node;
    private final Recoveries recoveries;
    private final Cache<Token, String> writerMarks =
            CacheBuilder.newBuilder().expireAfterAccess(Duration.ofHours(1)).build();
    private final Agreement agreement = new Agreement();
    private long healthIndex;

    private record TokenSelf(
            @JsonProperty("AccessorID") @Nullable String accessorId) {}

    AgentRegistry(ConsulClient client) {
        this.client = client;
        this.node = new AgentNode(client);
        this.recoveries = new Recoveries(client);
    }

    @Override
    public List<Entry> read() throws ConsulFailure {
        // The agent is asked last, so that an entry which a stranger has just taken over is never taken for ours.
        Optional<String> known = node.name();
        Optional<List<Entry>> inCatalog = known.isPresent() ? catalogOf(known.get()) : Optional.empty();
        Collection<ServiceJson> services = agentList("services", new TypeReference<Map<String, ServiceJson>>() {});
        Collection<CheckJson> checks = agentChecks();
        ListMultimap<String, CheckJson> byService = CheckJson.byService(checks);
        List<Entry> local = services.stream()
                .filter(ServiceJson::hasOurPrefix)
                .map(service -> service.toEntry(byService.get(service.id())))
                .toList();
        recoveries.note(local);
        node.identify(checks, local);
        if (node.name().isEmpty()) {
            return agreement.between(local, List.of());
        }
        String name = node.name().get();
        List<Entry> listed = (node.name().equals(known) ? inCatalog : catalogOf(name))
                .orElseThrow(
                        () -> new ConsulFailure(ConsulFailure.Kind.DENIED, "the catalog does not show the agent's node")
                                .needing("node", name, "read"));
        return agreement.between(local, listed);
    }

    private Optional<List<Entry>> catalogOf(String name) throws ConsulFailure {
        return new NodeCatalog(client, name).contents().map(NodeCatalog.Contents::entries);
    }

    @Override
    public List<Outcome> write(List<? extends Change> changes, Token token) {
        List<Outcome> outcomes = new ArrayList<>();
        List<Change> accepted = new ArrayList<>();
        for (Change change : changes) {
            try {
                if (recoveries.outdate(change)) {
                    continue;
                }
                new AgentWrites(client, token, writerMark(token)).apply(change);
                if (change instanceof Change.SetHealth) {
                    outcomes.add(new Outcome(change, null));
                } else {
                    accepted.add(change);
                }
            } catch (ConsulFailure failure) {
                outcomes.add(new Outcome(
                        change,
                        failure.needing("service", change.entry().definition().name(), "write")));
                if (failure.isOutage()) {
                    accepted.forEach(unconfirmed -> outcomes.add(new Outcome(unconfirmed, failure)));
                    return outcomes;
                }
            }
        }
        outcomes.addAll(confirm(accepted));
        return outcomes;
    }

    private List<Outcome> confirm(List<Change> accepted) {
        if (accepted.isEmpty()) {
            return List.of();
        }
        try {
            List<Entry> entries = Lists.transform(accepted, Change::entry);
            if (node.name().isEmpty()) {
                node.identify(agentChecks(), entries);
            }
            Map<String, Entry> listed = node.name().isEmpty()
                    ? Map.of()
                    : new NodeCatalog(client, node.name().get()).find(Lists.transform(entries, Entry::id));
            return accepted.stream()
                    .map(change -> new Outcome(
                            change, shows(change, listed.get(change.entry().id())) ? null : notSynced()))
                    .toList();
        } catch (ConsulFailure failure) {
            // The agent has changed, whatever kind of failure this is.
            ConsulFailure unconfirmed = failure.isOutage()
                    ? failure
                    : new ConsulFailure(ConsulFailure.Kind.OUT_OF_STEP, failure.getMessage());
            return accepted.stream()
                    .map(change -> new Outcome(change, unconfirmed))
                    .toList();
        }
    }

    private static boolean shows(Change change, @Nullable Entry listed) {
        if (change instanceof Change.Deregister) {
            return listed == null;
        }
        return listed != null
                && listed.definition().meta().equals(change.entry().definition().meta())
                && listed.writer().equals(change.entry().writer());
    }

    private static ConsulFailure notSynced() {
        return new ConsulFailure(
                ConsulFailure.Kind.OUT_OF_STEP,
                "the agent accepted the change, but the catalog does not show it; see the agent's log, and check that the operator's token may read the service");
    }

    @Override
    public int changesPerTurn() {
        return 48;
    }

    @Override
    public boolean probesNetwork() {
        return true;
    }

    /** An agent syncs an entry with the token that registered it, even after that token is deleted. */
    @Override
    public String writerMark(Token token) throws ConsulFailure {
        String mark = token.mark().isEmpty() ? writerMarks.getIfPresent(token) : token.mark();
        if (mark == null) {
            String accessor = token.isAnonymous() ? "" : accessorOf(token);
            mark = accessor.isEmpty() ? "" : Token.markOf(accessor);
            writerMarks.put(token, mark);
        }
        return mark;
    }

    private String accessorOf(Token token) throws ConsulFailure {
        try {
            return Json.read(client.get("/v1/acl/token/self", Map.of(), token), new TypeReference<TokenSelf>() {})
                    .map(TokenSelf::accessorId)
                    .orElse("");
        } catch (ConsulFailure failure) {
            if (failure.says("ACL support disabled")) {
                return "";
            }
            throw failure.needing("node_prefix", "", "read");
        }
    }

    @Override
    public List<Entry> changedHealth(Collection<Entry> entries) throws ConsulFailure {
        ListMultimap<String, CheckJson> checks = CheckJson.byService(agentChecks());
        List<Entry> changed = new ArrayList<>();
        List<Entry> all = new ArrayList<>();
        for (Entry entry : entries) {
            Entry now = CheckJson.onto(entry, checks.get(entry.id()));
            all.add(now);
            boolean same = now.foreignHealth() == entry.foreignHealth()
                    && now.checks().size() == entry.checks().size()
                    && now.checks().stream().allMatch(check -> Agreement.hasStatus(entry, check));
            // An entry that the agent has lost keeps its last health, for its successor to start with.
            if (!same && entry.settled()) {
                changed.add(now.checks().isEmpty() && !entry.checks().isEmpty() ? entry.unsettled() : now);
            }
        }
        recoveries.note(all);
        return changed;
    }

    @Override
    public void awaitHealthChange() throws ConsulFailure, InterruptedException {
        String path = "/v1/health/node/" + ConsulClient.segment(node.awaitName());
        long before = healthIndex;
        healthIndex = 0;
        // The filter matches nothing: only the index is of interest.
        long index =
                client.watch(path, Map.of("filter", "CheckID == \"-\""), before).index();
        healthIndex = index < before ? 0 : Math.max(index, 1);
    }

    private Collection<CheckJson> agentChecks() throws ConsulFailure {
        return agentList("checks", new TypeReference<Map<String, CheckJson>>() {});
    }

    private <T> Collection<T> agentList(String what, TypeReference<Map<String, T>> type) throws ConsulFailure {
        try {
            return client.list("/v1/agent/" + what, Map.of(), type)
                    .orElse(Map.of())
                    .values();
        } catch (ConsulFailure failure) {
            throw failure.needing("service_prefix", "", "read");
        }
    }
}
