package dev.allocsync.consul;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Text;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A check's state, as the catalog stores it and as an agent lists it. */
record CheckJson(
        String node,
        @JsonProperty("CheckID") String checkId,
        @Nullable String name,
        @Nullable String status,
        @Nullable String output,
        @JsonProperty("ServiceID") @Nullable String serviceId,
        @Nullable String serviceName,
        @Nullable Long modifyIndex) {

    static CheckJson of(String node, Entry entry, Entry.CheckState check) {
        return new CheckJson(
                node,
                check.id(),
                check.name(),
                check.status().word(),
                check.output(),
                entry.id(),
                entry.definition().name(),
                null);
    }

    CheckJson at(long version) {
        return new CheckJson(node, checkId, name, status, output, serviceId, serviceName, version);
    }

    static ListMultimap<String, CheckJson> byService(Collection<CheckJson> checks) {
        return Multimaps.index(checks, check -> requireNonNullElse(check.serviceId(), ""));
    }

    /** The entry with these checks in place of those that it had. */
    static Entry onto(Entry entry, List<CheckJson> checks) {
        List<Entry.CheckState> ours = new ArrayList<>();
        Health foreign = Health.PASSING;
        for (CheckJson check : checks) {
            Health health = Health.of(requireNonNullElse(check.status(), ""));
            if (Marks.isOurCheck(entry.id(), check.checkId())) {
                ours.add(new Entry.CheckState(
                        check.checkId(),
                        requireNonNullElse(check.name(), ""),
                        health,
                        Text.cut(requireNonNullElse(check.output(), ""), 4096)));
            } else {
                foreign = foreign.worst(health);
            }
        }
        ours.sort(comparing(Entry.CheckState::id));
        return new Entry(entry.id(), entry.definition(), List.copyOf(ours), foreign, entry.settled(), entry.writer());
    }
}
