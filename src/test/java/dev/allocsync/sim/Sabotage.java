package dev.allocsync.sim;

import com.google.common.collect.Lists;
import com.google.common.reflect.Reflection;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Marks;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.Edit;
import dev.allocsync.sync.Effect;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Ways to break the operator on purpose, from outside its machine, with the rule that must then report it. */
enum Sabotage {
    NONE(""),
    REMOVES_THE_OLD_NAME_FIRST("wanted instance lost"),
    STARTS_NEW_CHECKS_AS_CRITICAL("wanted instance lost"),
    TAKES_ANOTHER_CLUSTERS_MARK("foreign entry changed"),
    NEVER_LOGS_OUT("token left"),
    REMOVES_NOTHING_CRITICAL("Consul differs from the specs"),
    NEVER_CONFIRMS_A_DELETION("finalizer hangs"),
    REWRITES_INSTANCES("writes go on"),
    TAKES_OUT_IN_ONE_SECOND_OF_TEN("unready instance passes"),
    TRIES_NO_EDIT("service emptied"),
    LEAVES_A_LOST_CLUSTER_PASSING("gone instance passes"),
    EXPECTS_NO_LATE_WRITE("finalizer released before a late write");

    private static final long SECOND = Scheduler.millis(1000);

    final String rule;

    Sabotage(String rule) {
        this.rule = rule;
    }

    /** How long the request is kept back. */
    long delayOf(Effect.Request request, long now) {
        return this == TAKES_OUT_IN_ONE_SECOND_OF_TEN
                        && now % (10 * SECOND) >= SECOND
                        && request instanceof Effect.Write write
                        && write.items().stream().noneMatch(item -> item.change() instanceof Change.Register)
                ? 10 * SECOND - now % (10 * SECOND)
                : 0;
    }

    Declaration on(Declaration next) {
        Edit edit = next.edit();
        if (this != TRIES_NO_EDIT || edit == null || edit.terms().strategy() != Edit.Strategy.SAFE) {
            return next;
        }
        Edit.Terms terms =
                new Edit.Terms(Edit.Strategy.IMMEDIATE, "", edit.terms().successors(), 0, Map.of());
        return new Declaration(
                next.key(),
                next.version(),
                next.desired(),
                next.complete(),
                next.gone(),
                Set.of(),
                next.access(),
                new Edit(edit.allocations(), edit.complete(), edit.gone(), terms));
    }

    Registry on(Registry registry) {
        return this == NONE
                ? registry
                : proxy(Registry.class, (unused, method, arguments) -> {
                    Object result = call(registry, method, arguments);
                    return result instanceof Location location ? on(location) : result;
                });
    }

    @SuppressWarnings("unchecked")
    private Location on(Location location) {
        return proxy(Location.class, (unused, method, arguments) -> switch (method.getName()) {
            case "read" -> Lists.transform(location.read(), this::misread);
            case "write" -> write(location, (List<Change>) arguments[0], (Token) arguments[1]);
            case "isClearOf" -> this != NEVER_CONFIRMS_A_DELETION && location.isClearOf((WorkloadKey) arguments[0]);
            default -> call(location, method, arguments);
        });
    }

    private Entry misread(Entry entry) {
        Definition old = entry.definition();
        if (this == TAKES_ANOTHER_CLUSTERS_MARK && "elsewhere".equals(old.meta().get(Marks.CLUSTER))) {
            return entry.withDefinition(ForeignEntries.marked(old, "c0"));
        }
        return this == REWRITES_INSTANCES ? entry.withDefinition(old.withTags(List.of())) : entry;
    }

    private List<Location.Outcome> write(Location location, List<Change> changes, Token token) throws ConsulFailure {
        if (this == EXPECTS_NO_LATE_WRITE) {
            return location.write(changes, token).stream()
                    .map(Sabotage::asNeverSent)
                    .toList();
        }
        if (this == TAKES_OUT_IN_ONE_SECOND_OF_TEN || this == TRIES_NO_EDIT) {
            return location.write(changes, token);
        }
        List<Location.Outcome> outcomes = new ArrayList<>();
        for (Change change : changes) {
            if (isSkipped(change)) {
                outcomes.add(Location.Outcome.done(change, change.entry()));
            } else if (change instanceof Change.Register register
                    && !register.statusSources().isEmpty()) {
                outcomes.addAll(location.write(List.of(replacing(register, location, token)), token));
            } else {
                outcomes.addAll(location.write(List.of(change), token));
            }
        }
        return outcomes;
    }

    private boolean isSkipped(Change change) {
        return this == REMOVES_NOTHING_CRITICAL
                ? change instanceof Change.Deregister && change.entry().health() == Health.CRITICAL
                : this == LEAVES_A_LOST_CLUSTER_PASSING
                        && change.entry().checks().stream()
                                .anyMatch(check -> check.output().startsWith("Its cluster was lost"));
    }

    private static Location.Outcome asNeverSent(Location.Outcome outcome) {
        return outcome.failure() != null && outcome.failure().kind() == ConsulFailure.Kind.UNAVAILABLE
                ? Location.Outcome.failed(
                        outcome.change(), new ConsulFailure(ConsulFailure.Kind.UNREACHABLE, "refused"))
                : outcome;
    }

    private Change replacing(Change.Register change, Location location, Token token) throws ConsulFailure {
        Entry entry = change.entry();
        if (this == STARTS_NEW_CHECKS_AS_CRITICAL) {
            Entry critical = entry.withChecks(entry.checks().stream()
                    .map(check -> check.withStatus(Health.CRITICAL, ""))
                    .toList());
            return new Change.Register(change.instance(), change.before(), critical, Map.of(), change.tagSource());
        }
        if (this == REMOVES_THE_OLD_NAME_FIRST && change.before() == null) {
            location.write(
                    location.read().stream()
                            .filter(old -> old.definition()
                                            .address()
                                            .equals(entry.definition().address())
                                    && old.definition().port()
                                            == entry.definition().port())
                            .map(Change.Deregister::new)
                            .toList(),
                    token);
        }
        return change;
    }

    private static <T> T proxy(Class<T> type, InvocationHandler handler) {
        return Reflection.newProxy(type, handler);
    }

    private static Object call(Object target, Method method, Object[] arguments) throws Throwable {
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException thrown) {
            throw thrown.getCause();
        }
    }
}
