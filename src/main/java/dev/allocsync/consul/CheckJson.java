package dev.allocsync.consul;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import com.google.common.base.Strings;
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

        @JsonDeserialize(converter = Interned.class) @Nullable
        String name,

        @Nullable String status,
        @Nullable String output,

        @JsonDeserialize(converter = Interned.class) @Nullable
        String notes,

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
                Strings.emptyToNull(check.notes()),
                entry.id(),
                entry.definition().name(),
                version);
    }

    public static ListMultimap<String, CheckJson> byService(Collection<CheckJson> checks) {
        return Multimaps.index(checks, check -> requireNonNullElse(check.serviceId(), ""));
    }

    /**
     * The entry with these checks in place of those that it had.
     *
     * @param ofNode all of its node's checks, {@link #byService}
     */
    public static Entry onto(Entry entry, ListMultimap<String, CheckJson> ofNode) {
        List<Entry.CheckState> ours = new ArrayList<>();
        List<CheckJson> others = new ArrayList<>(0);
        for (CheckJson check : ofNode.get(entry.id())) {
            if (Marks.isOurCheck(entry.id(), check.checkId())) {
                ours.add(check.toState());
            } else {
                others.add(check);
            }
        }
        boolean isOnInstance = !others.isEmpty();
        ofNode.get("").stream()
                .filter(check -> check.health() != Health.PASSING)
                .forEach(others::add);
        ours.sort(comparing(Entry.CheckState::id));
        return entry.withChecks(List.copyOf(ours))
                .withForeign(others.stream()
                        .max(comparing(CheckJson::health)
                                .thenComparing(check -> check.kind() != Entry.Foreign.Kind.MAINTENANCE)
                                .thenComparing(CheckJson::checkId))
                        .map(worst -> new Entry.Foreign(
                                requireNonNullElse(worst.name(), ""), worst.health(), worst.kind(), isOnInstance))
                        .orElse(null));
    }

    private Health health() {
        return Health.of(requireNonNullElse(status, ""));
    }

    private Entry.Foreign.Kind kind() {
        if (checkId.equals("serfHealth")) {
            return Entry.Foreign.Kind.AGENT;
        }
        return checkId.equals("_node_maintenance") || checkId.startsWith("_service_maintenance:")
                ? Entry.Foreign.Kind.MAINTENANCE
                : Entry.Foreign.Kind.CHECK;
    }

    public Entry.CheckState toState() {
        return new Entry.CheckState(
                checkId,
                requireNonNullElse(name, ""),
                health(),
                Text.cut(requireNonNullElse(output, ""), 4096),
                requireNonNullElse(notes, ""),
                requireNonNullElse(modifyIndex, 0L));
    }
}
