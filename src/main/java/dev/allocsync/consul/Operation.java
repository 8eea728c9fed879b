package dev.allocsync.consul;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.allocsync.model.Entry;
import org.jspecify.annotations.Nullable;

/** One operation of a transaction, on a service or on a check. */
record Operation(@Nullable OnService service, @Nullable OnCheck check) {
    /** As a version: only if there is no such service or check. */
    static final long ABSENT = 0;

    enum Verb {
        @JsonProperty("set")
        SET,
        @JsonProperty("cas")
        SET_IF_UNCHANGED,
        @JsonProperty("delete")
        DELETE,
        @JsonProperty("delete-cas")
        DELETE_IF_UNCHANGED;

        Verb ifUnchanged() {
            return this == SET ? SET_IF_UNCHANGED : DELETE_IF_UNCHANGED;
        }
    }

    record OnService(Verb verb, String node, ServiceJson service) {}

    record OnCheck(Verb verb, CheckJson check) {}

    static Operation on(String node, Verb verb, Entry entry) {
        return new Operation(new OnService(verb, node, ServiceJson.forCatalog(entry)), null);
    }

    static Operation on(String node, Verb verb, Entry entry, Entry.CheckState check) {
        return new Operation(null, new OnCheck(verb, CheckJson.of(node, entry, check)));
    }

    /** The ID of the service or check. */
    String subject() {
        return service != null
                ? service.service().id()
                : requireNonNull(check).check().checkId();
    }

    /** The same, but it fails its whole transaction unless the subject has this version. */
    Operation onlyAt(long version) {
        if (service != null) {
            return new Operation(
                    new OnService(
                            service.verb().ifUnchanged(),
                            service.node(),
                            service.service().at(version)),
                    null);
        }
        return new Operation(
                null,
                new OnCheck(
                        requireNonNull(check).verb().ifUnchanged(),
                        check.check().at(version)));
    }
}
