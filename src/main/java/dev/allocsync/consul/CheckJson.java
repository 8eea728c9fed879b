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
public record CheckJson(
        String node,
        @JsonProperty("CheckID") String checkId,
        @Nullable String name,
        @Nullable String status,
        @Nullable String output,
        @JsonProperty("ServiceID") @Nullable String serviceId,
        @Nullable String serviceName,
        @Nullable Long modifyIndex) {

    /** @param version what a conditional write depends on */
    public static CheckJson of(Entry entry, Entry.CheckState check, @Nullable Long version) {
        return new CheckJson(
                entry.location(),
                check.id(),
                check.name(),
                check.status().word(),
                check.output(),
                entry.id(),
                entry.definition().name(),
                version);
    }

    public static ListMultimap<String, CheckJson> byService(Collection<CheckJson> checks) {
        return Multimaps.index(checks, check -> requireNonNullElse(check.serviceId(), ""));
    }

    /** The entry with these checks in place of those that it had. */
    public static Entry onto(Entry entry, List<CheckJson> checks) {
        List<Entry.CheckState> ours = new ArrayList<>();
        Health foreign = null;
        for (CheckJson check : checks) {
            Entry.CheckState state = check.toState();
            if (Marks.isOurCheck(entry.id(), check.checkId())) {
                ours.add(state);
            } else {
                foreign = foreign == null ? state.status() : foreign.worst(state.status());
            }
        }
        ours.sort(comparing(Entry.CheckState::id));
        return entry.withChecks(List.copyOf(ours)).withForeignHealth(foreign);
    }

    public Entry.CheckState toState() {
        return new Entry.CheckState(
                checkId,
                requireNonNullElse(name, ""),
                Health.of(requireNonNullElse(status, "")),
                Text.cut(requireNonNullElse(output, ""), 4096),
                requireNonNullElse(modifyIndex, 0L));
    }
}
