package dev.allocsync.consul.agent;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toCollection;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import com.google.common.collect.Lists;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Json;
import dev.allocsync.consul.ServiceJson;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Check;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.MaintenanceCheck;
import dev.allocsync.model.Probe;
import dev.allocsync.plan.Change;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The requests that make one change on an agent. */
final class AgentWrites {
    private static final Pattern UNKNOWN_FIELD = Pattern.compile("unknown field \"(TLS|[A-Z])(\\w+)\"");
    private static final byte[] NO_BODY = {};

    private final ConsulClient.Agent agent;
    private final Token token;
    private final String writerMark;

    private record Registration(@JsonUnwrapped ServiceJson service, List<AgentCheckJson> checks) {}

    private record TtlCheck(
            @JsonProperty("ID") String id,
            String name,
            String status,
            String notes,
            @JsonProperty("ServiceID") String serviceId,
            @JsonProperty("TTL") String ttl) {}

    private record Update(String status, String output) {}

    AgentWrites(ConsulClient.Agent agent, Token token, String writerMark) {
        this.agent = agent;
        this.token = token;
        this.writerMark = writerMark;
    }

    void apply(Change change) throws ConsulFailure {
        if (change instanceof Change.Register register) {
            register(register);
        } else if (change instanceof Change.SetHealth health) {
            if (health.changesTags()) {
                retag(health);
            }
            for (Entry.CheckState check : health.changed()) {
                if (health.before().check(check.id()) == null) {
                    put(health.entry(), check, "");
                }
                update(health.entry(), check);
            }
            for (Entry.CheckState surplus : health.surplus()) {
                remove("check", surplus.id());
            }
        } else {
            deregister(change.entry());
        }
    }

    private void retag(Change.SetHealth change) throws ConsulFailure {
        List<AgentCheckJson> checks = change.resent().stream()
                // A registration would take its notes away, which hold the reason.
                .filter(check -> !MaintenanceCheck.hasId(check.id()))
                .map(check -> AgentCheckJson.of(requireNonNull(change.before().check(check.id())), check.probe()))
                .toList();
        register(change.entry(), checks);
    }

    private void register(Change.Register change) throws ConsulFailure {
        Entry entry = change.entry();
        Entry replaced = change.replaced();
        if (replaced != null && !replaced.settled()) {
            passFirst(change, replaced);
            // From Consul 1.9.1 on, an agent syncs neither a service nor a check that is registered as it has it
            // already.
            List<Entry.CheckState> marked = Lists.transform(
                    entry.checks(),
                    check ->
                            new Entry.CheckState(check.id(), check.name(), check.status(), "", check.notes() + " ", 0));
            register(entry.withChecks(marked).writtenBy(entry.writer() + "-"), change);
        }
        for (String id : change.recovered()) {
            remove("check", id);
        }
        register(entry, change);
        for (Check check : change.instance().checks()) {
            // The agent keeps the status of a check that it knows, whatever the registration says, and takes no output.
            Entry.CheckState before = replaced == null ? null : replaced.check(check.id());
            Entry.CheckState after = requireNonNull(entry.check(check.id()));
            boolean isOurs = !(check.probe() instanceof Probe.Network);
            if (MaintenanceCheck.hasId(check.id()) || (isOurs && before != null && before.status() != after.status())) {
                update(entry, after);
            }
        }
        // One by one, since replace-existing-checks would end a maintenance mode too.
        for (Entry.CheckState surplus : change.surplus()) {
            remove("check", surplus.id());
        }
    }

    /** The catalog may have heard of a recovery that the agent has missed, and a registration syncs what the agent has. */
    private void passFirst(Change.Register change, Entry replaced) throws ConsulFailure {
        for (Check check : change.instance().checks()) {
            Entry.CheckState before = replaced.check(check.id());
            Entry.CheckState after = requireNonNull(change.entry().check(check.id()));
            if (!(check.probe() instanceof Probe.Network)
                    && before != null
                    && after.status().compareTo(before.status()) < 0
                    && replaced.origin().equals(change.entry().origin())) {
                try {
                    update(change.entry(), after);
                } catch (ConsulFailure failure) {
                    // Where only the catalog has the check, the registration itself sets its status.
                    if (failure.kind() != ConsulFailure.Kind.OUT_OF_STEP) {
                        throw failure;
                    }
                }
            }
        }
    }

    private void register(Entry entry, Change.Register change) throws ConsulFailure {
        List<AgentCheckJson> checks = change.instance().checks().stream()
                .map(check -> AgentCheckJson.of(requireNonNull(entry.check(check.id())), check.probe()))
                .collect(toCollection(ArrayList::new));
        change.surplus().forEach(surplus -> checks.add(stopped(surplus)));
        register(entry, checks);
    }

    /**
     * A check is removed by a later request, which may never arrive. Until then it must not probe what the instance has
     * left, and its notes keep it from being taken for current if it is wanted again. The agent keeps the status of one
     * that it knows. One that only the catalog had passes, since it may have left that too.
     */
    private static AgentCheckJson stopped(Entry.CheckState surplus) {
        return AgentCheckJson.ttl(new Entry.CheckState(
                surplus.id(), surplus.name(), Health.PASSING, "", "allocsync is removing this check", 0));
    }

    private void register(Entry entry, List<AgentCheckJson> checks) throws ConsulFailure {
        try {
            agent.put(
                    "/v1/agent/service/register",
                    Json.write(new Registration(ServiceJson.forAgent(entry), checks)),
                    token);
        } catch (ConsulFailure failure) {
            if (failure.says("must be a valid ip")) {
                // The status is 500, though nothing is wrong with Consul.
                throw new ConsulFailure(ConsulFailure.Kind.REFUSED, "taggedAddresses: " + failure.getMessage());
            }
            Matcher unknown = UNKNOWN_FIELD.matcher(failure.getMessage());
            if (!unknown.find()) {
                throw failure;
            }
            String field = unknown.group(1).toLowerCase(Locale.ROOT) + unknown.group(2);
            throw new ConsulFailure(
                    ConsulFailure.Kind.REFUSED,
                    "this agent does not support " + field + "; remove it, upgrade Consul or use catalog mode. "
                            + failure.getMessage());
        }
    }

    /** An agent removes from the catalog only what it knows, and with the token that it came with, which may be gone. */
    private boolean needsRetaking(Entry entry) {
        return !entry.settled() || !entry.writer().equals(writerMark);
    }

    private void deregister(Entry entry) throws ConsulFailure {
        if (needsRetaking(entry)) {
            // Nothing runs these checks, so it must not pass for current if it is wanted again.
            Entry retaken =
                    entry.withDefinition(entry.definition().withoutHash()).writtenBy(writerMark);
            register(retaken, entry.checks().stream().map(AgentCheckJson::ttl).toList());
        }
        remove("service", entry.id());
    }

    private void put(Entry entry, Entry.CheckState check, String notes) throws ConsulFailure {
        agent.put(
                "/v1/agent/check/register",
                Json.write(new TtlCheck(
                        check.id(), check.name(), check.status().word(), notes, entry.id(), AgentCheckJson.NEVER)),
                token);
    }

    private void update(Entry entry, Entry.CheckState check) throws ConsulFailure {
        try {
            agent.put(
                    "/v1/agent/check/update/" + ConsulClient.segment(check.id()),
                    Json.write(new Update(check.status().word(), check.output())),
                    token);
        } catch (ConsulFailure failure) {
            throw failure.isUnknownId()
                    ? new ConsulFailure(ConsulFailure.Kind.OUT_OF_STEP, failure.getMessage())
                    : failure;
        }
        if (MaintenanceCheck.hasId(check.id())) {
            // An agent holds a new output back for minutes, unless more of the check changes. So the notes come last.
            put(entry, check, check.notes());
        }
    }

    private void remove(String kind, String id) throws ConsulFailure {
        try {
            agent.put("/v1/agent/" + kind + "/deregister/" + ConsulClient.segment(id), NO_BODY, token);
        } catch (ConsulFailure failure) {
            if (!failure.isUnknownId()) {
                throw failure;
            }
        }
    }
}
