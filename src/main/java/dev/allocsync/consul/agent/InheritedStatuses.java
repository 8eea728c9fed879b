package dev.allocsync.consul.agent;

import dev.allocsync.consul.CheckJson;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Inheritance;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * A new check starts with the status of the checks that it replaces, which the agent may have changed since the
 * operator last read them. This reads them again: once for a batch, and just before each write that would start a
 * check as failing, so that it does not take an instance out that has recovered.
 */
final class InheritedStatuses {
    private final Set<String> unread = new LinkedHashSet<>();
    private final Map<String, CheckJson> known = new HashMap<>();
    private final Lookup lookup;

    interface Lookup {
        Map<String, CheckJson> checksWith(Collection<String> ids) throws ConsulFailure;
    }

    InheritedStatuses(List<? extends Change> batch, Lookup lookup) {
        this.lookup = lookup;
        for (Change change : batch) {
            if (change instanceof Change.Register register) {
                register.statusSources().values().forEach(unread::addAll);
            }
        }
    }

    Change.Register refresh(Change.Register change) throws ConsulFailure {
        if (change.statusSources().isEmpty()) {
            return change;
        }
        if (unread.isEmpty() && inherited(change).entry().ownHealth() != Health.PASSING) {
            change.statusSources().values().forEach(unread::addAll);
        }
        if (!unread.isEmpty()) {
            known.putAll(lookup.checksWith(unread));
            unread.clear();
        }
        return inherited(change);
    }

    private Change.Register inherited(Change.Register change) {
        List<Entry.CheckState> checks = new ArrayList<>(change.entry().checks());
        checks.replaceAll(check -> {
            List<Entry.CheckState> found = change.statusSources().getOrDefault(check.id(), List.of()).stream()
                    .map(known::get)
                    .filter(Objects::nonNull)
                    .map(CheckJson::toState)
                    .toList();
            return found.isEmpty() ? check : check.withStatus(Inheritance.statusOf(found), check.output());
        });
        return change.with(change.entry().withChecks(List.copyOf(checks)));
    }
}
