package dev.allocsync.consul.agent;

import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import dev.allocsync.consul.CheckJson;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Json;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.NodeCatalog;
import dev.allocsync.consul.ServiceJson;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One agent. It answers 200 even when it cannot sync, so each read and each write is held against the catalog. */
final class AgentLocation implements Location {
    private static final int CHECKS_IN_A_FILTER = 32;

    private final ConsulClient client;
    private final String clusterId;
    private final String name;
    private final AgentNode node;
    private final CatalogComparison comparison = new CatalogComparison();
    private final ConsulClient.Agent agent;
    private final WriterMarks marks;

    AgentLocation(
            ConsulClient client,
            ConsulClient.Agent agent,
            String clusterId,
            String name,
            AgentNode node,
            WriterMarks marks) {
        this.client = client;
        this.agent = agent;
        this.clusterId = clusterId;
        this.name = name;
        this.node = node;
        this.marks = marks;
    }

    @Override
    public List<Entry> read() throws ConsulFailure {
        return client.underOneToken(this::readBoth);
    }

    private List<Entry> readBoth() throws ConsulFailure {
        // The agent is asked last, so that an entry which a stranger has just taken over is never taken for ours.
        Optional<String> known = node.name();
        Optional<List<Entry>> inCatalog =
                known.isPresent() ? catalogOf(known.get()).entriesAmongOthers() : Optional.empty();
        List<ServiceJson> services = services(Map.of());
        Collection<CheckJson> checks = checks(Map.of()).values();
        ListMultimap<String, CheckJson> byService = CheckJson.byService(checks);
        List<Entry> local = services.stream()
                .map(service -> service.toEntry(name, byService))
                .toList();
        node.identify(checks, local);
        String nodeName = node.name().orElse(null);
        if (nodeName == null) {
            return comparison.between(local, List.of());
        }
        List<Entry> listed = (known.equals(Optional.of(nodeName))
                        ? inCatalog
                        : catalogOf(nodeName).entriesAmongOthers())
                .orElseThrow(
                        () -> new ConsulFailure(ConsulFailure.Kind.DENIED, "the catalog does not show the agent's node")
                                .needing("node", nodeName, "read"));
        return comparison.between(local, Lists.transform(listed, entry -> entry.at(name)));
    }

    @Override
    public List<Entry> changedHealth(List<Entry> entries) throws ConsulFailure {
        ListMultimap<String, CheckJson> checks =
                CheckJson.byService(checks(Map.of()).values());
        List<Entry> changed = new ArrayList<>();
        for (Entry entry : entries) {
            Entry now = CheckJson.onto(entry, checks);
            boolean same = Objects.equals(now.foreign(), entry.foreign())
                    && now.checks().size() == entry.checks().size()
                    && now.checks().stream().allMatch(check -> isKnown(check, entry));
            // An entry that the agent has lost keeps its last health, for its successor to start with.
            if (!same && entry.settled()) {
                changed.add(now.checks().isEmpty() && !entry.checks().isEmpty() ? entry.unsettled() : now);
            }
        }
        return changed;
    }

    /** The output of a check that fails says why. */
    private static boolean isKnown(Entry.CheckState check, Entry entry) {
        Entry.CheckState known = entry.check(check.id());
        return known != null
                && known.status() == check.status()
                && (check.status() == Health.PASSING || known.output().equals(check.output()));
    }

    @Override
    public boolean isClearOf(WorkloadKey workload) throws ConsulFailure {
        Optional<String> known = node.name();
        return services(Map.of("filter", ServiceJson.markedWith(clusterId, workload)))
                        .isEmpty()
                && (known.isEmpty()
                        || catalogOf(known.get()).isClearOf(clusterId, workload).orElse(false));
    }

    @Override
    public List<Outcome> write(List<? extends Change> changes, Token token) {
        List<Outcome> outcomes = new ArrayList<>();
        List<Change> accepted = new ArrayList<>();
        InheritedStatuses statusSources =
                new InheritedStatuses(changes, ids -> checks(Map.of("filter", Json.anyOf("CheckID", ids))));
        for (Change planned : changes) {
            try {
                Change change = planned instanceof Change.Register register
                        ? statusSources.refresh(withPresentTags(register))
                        : planned;
                new AgentWrites(agent, token, marks.of(token)).apply(change);
                if (change instanceof Change.SetHealth health
                        && health.surplus().isEmpty()
                        && !health.changesTags()) {
                    outcomes.add(Outcome.done(change, change.entry()));
                } else {
                    accepted.add(change);
                }
            } catch (ConsulFailure failure) {
                outcomes.add(Outcome.failed(
                        planned,
                        failure.needing("service", planned.entry().definition().name(), "write")));
                if (failure.isOutage()) {
                    accepted.forEach(unconfirmed -> outcomes.add(Outcome.failed(unconfirmed, failure)));
                    return outcomes;
                }
            }
        }
        outcomes.addAll(confirm(accepted, token));
        return outcomes;
    }

    /** Overridden tags are in the catalog first, and reach the agent only at its next full sync. */
    private Change.Register withPresentTags(Change.Register change) throws ConsulFailure {
        Entry source = change.tagSource();
        Optional<String> known =
                source == null || source.location().equals(change.entry().location())
                        ? node.name()
                        : Optional.of(source.location());
        return known.isEmpty() ? change : catalogOf(known.get()).withPresentTags(change);
    }

    private List<Outcome> confirm(List<Change> accepted, Token token) {
        if (accepted.isEmpty()) {
            return List.of();
        }
        try {
            List<Entry> entries = Lists.transform(accepted, Change::entry);
            if (node.name().isEmpty()) {
                node.identify(checks(Map.of()).values(), entries);
            }
            Optional<String> known = node.name();
            Map<String, Entry> listed =
                    known.isEmpty() ? Map.of() : finishRemovals(accepted, catalogOf(known.get()), token);
            ListMultimap<String, CheckJson> running = checksOfSuccessors(accepted);
            return accepted.stream()
                    .map(change -> shows(change, listed.get(change.entry().id()))
                            ? Outcome.done(change, change.entry().correctedBy(CheckJson.onto(change.entry(), running)))
                            : Outcome.failed(change, notSynced()))
                    .toList();
        } catch (ConsulFailure failure) {
            // The agent has changed, whatever kind of failure this is.
            ConsulFailure unconfirmed = failure.isOutage()
                    ? failure
                    : new ConsulFailure(ConsulFailure.Kind.OUT_OF_STEP, failure.getMessage());
            return accepted.stream()
                    .map(change -> Outcome.failed(change, unconfirmed))
                    .toList();
        }
    }

    /**
     * From Consul 1.15 on, an agent removes from the catalog with its own token. If that may not write its node, what it
     * has dropped would stay there with its last status. Returns the entries that the catalog lists afterwards.
     */
    private static Map<String, Entry> finishRemovals(List<Change> accepted, NodeCatalog catalog, Token token)
            throws ConsulFailure {
        Map<String, Entry> listed = new HashMap<>(
                catalog.find(Lists.transform(accepted, change -> change.entry().id())));
        List<String> checks = new ArrayList<>();
        for (Change change : accepted) {
            if (change instanceof Change.Register register) {
                register.surplus().forEach(check -> checks.add(check.id()));
            } else if (change instanceof Change.SetHealth health) {
                health.surplus().forEach(check -> checks.add(check.id()));
            } else if (listed.remove(change.entry().id()) != null) {
                catalog.removeService(change.entry().id(), token);
            }
        }
        for (List<String> few : Lists.partition(checks, CHECKS_IN_A_FILTER)) {
            for (String id : catalog.findChecks(few)) {
                catalog.removeCheck(id, token);
            }
        }
        return listed;
    }

    /**
     * The agent may have had the instance already, from a write whose answer was lost or from before an outage. Then it
     * has kept those checks and their statuses, which must be known before the entry that serves now is removed.
     */
    private ListMultimap<String, CheckJson> checksOfSuccessors(List<Change> accepted) throws ConsulFailure {
        List<String> ids = accepted.stream()
                .filter(change -> change instanceof Change.Register register && register.succeedsAnother())
                .map(change -> change.entry().id())
                .toList();
        return CheckJson.byService(
                ids.isEmpty()
                        ? List.of()
                        : checks(Map.of("filter", Json.anyOf("ServiceID", ids))).values());
    }

    private static boolean shows(Change change, @Nullable Entry listed) {
        if (change instanceof Change.SetHealth health && health.changesTags()) {
            return listed != null
                    && listed.definition()
                            .tags()
                            .equals(change.entry().definition().tags());
        }
        return !(change instanceof Change.Register)
                || (listed != null
                        && listed.definition()
                                .meta()
                                .equals(change.entry().definition().meta())
                        && listed.writer().equals(change.entry().writer()));
    }

    private static ConsulFailure notSynced() {
        return new ConsulFailure(
                ConsulFailure.Kind.OUT_OF_STEP,
                "the agent accepted the change, but the catalog does not show it; see the agent's log, and check that the operator's token may read the service");
    }

    private NodeCatalog catalogOf(String nodeName) {
        return new NodeCatalog(client, nodeName);
    }

    private List<ServiceJson> services(Map<String, String> query) throws ConsulFailure {
        return list("services", query, new TypeReference<Map<String, ServiceJson>>() {}).values().stream()
                .filter(ServiceJson::hasOurPrefix)
                .toList();
    }

    private Map<String, CheckJson> checks(Map<String, String> query) throws ConsulFailure {
        return list("checks", query, new TypeReference<Map<String, CheckJson>>() {});
    }

    private <T> Map<String, T> list(String what, Map<String, String> query, TypeReference<Map<String, T>> type)
            throws ConsulFailure {
        try {
            return agent.list("/v1/agent/" + what, query, type).orElse(Map.of());
        } catch (ConsulFailure failure) {
            throw failure.needing("service_prefix", "", "read");
        }
    }
}
