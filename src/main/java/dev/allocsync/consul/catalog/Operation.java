package dev.allocsync.consul.catalog;

import static java.util.Objects.requireNonNull;

import dev.allocsync.consul.CheckJson;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.NodeJson;
import dev.allocsync.consul.ServiceJson;
import dev.allocsync.model.Entry;
import dev.allocsync.model.TriedInstance;
import org.jspecify.annotations.Nullable;

/**
 * One operation of a transaction. One that is given a version fails its whole transaction unless its subject has that
 * version.
 */
record Operation(
        @Nullable Subject node,
        @Nullable OnService service,
        @Nullable Subject check) {
    /** As a version: only if the subject does not exist. */
    static final long ABSENT = 0;

    enum Verb {
        GET,
        SET,
        DELETE;

        String word(@Nullable Long version) {
            return switch (this) {
                case GET -> "get";
                case SET -> version == null ? "set" : "cas";
                case DELETE -> version == null ? "delete" : "delete-cas";
            };
        }
    }

    record OnService(String verb, String node, ServiceJson service) {}

    record Subject(
            String verb, @Nullable NodeJson node, @Nullable CheckJson check) {}

    static Operation on(Verb verb, NodeJson node) {
        return new Operation(new Subject(verb.word(node.modifyIndex()), node, null), null, null);
    }

    /** It changes no index and wakes nobody, but fails once someone else has written the node. */
    static Operation fence(FirstNode first) {
        return on(Verb.SET, requireNonNull(first.node()));
    }

    /** On a check of the node itself. */
    static Operation onNode(Verb verb, String node, Entry.CheckState check, @Nullable Long version) {
        CheckJson json = new CheckJson(
                node, check.id(), check.name(), check.status().word(), check.output(), null, null, null, version);
        return new Operation(null, null, new Subject(verb.word(version), null, json));
    }

    static Operation on(Verb verb, Entry entry, @Nullable Long version) {
        return new Operation(
                null,
                new OnService(verb.word(version), entry.location(), ServiceJson.forCatalog(entry, version)),
                null);
    }

    static Operation on(Verb verb, Entry entry, Entry.CheckState check, @Nullable Long version) {
        return new Operation(null, null, new Subject(verb.word(version), null, CheckJson.of(entry, check, version)));
    }

    static Operation on(Verb verb, TriedInstance instance, Entry.CheckState check) {
        CheckJson json = new CheckJson(
                instance.node(),
                check.id(),
                check.name(),
                check.status().word(),
                check.output(),
                null,
                instance.id(),
                instance.service(),
                null);
        return new Operation(null, null, new Subject(verb.word(null), null, json));
    }
}
