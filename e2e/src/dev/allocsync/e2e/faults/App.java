package dev.allocsync.e2e.faults;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.allocsync.e2e.rig.Json;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What the user wants of one workload. It gives both the spec and what Consul must hold for it. */
record App(String name, int serial, boolean pods, boolean identity, List<Member> members, List<Slot> slots) {
    static final String ACCOUNT = "app";

    /**
     * An allocation.
     *
     * @param life changes with its address and readiness. It reaches Consul as a tag, which tells the oracle that the
     *     operator has seen that change.
     */
    record Member(String name, String address, boolean ready, boolean canary, int life) {
        /** How the name of a Pod begins, and of a listed allocation. */
        static final String POD = "p";

        static final String LISTED = "m";

        private static final String LIFE = "life-";

        /** Once the run has settled. */
        boolean isHealthy() {
            return ready && !address.equals(Targets.DEAD);
        }

        boolean staysHealthy() {
            return ready && Targets.LIVE.contains(address);
        }

        String lifeTag() {
            return LIFE + life;
        }

        /** Zero for any other tag. */
        static int lifeIn(String tag) {
            return tag.startsWith(LIFE) ? Integer.parseInt(tag.substring(LIFE.length())) : 0;
        }
    }

    /** A service, which keeps its {@code id} when it is renamed. */
    record Slot(String id, char variant, String port, int revision, List<Probe> probes) {
        String service() {
            return id + "-" + variant;
        }

        Duration shortestInterval() {
            return Duration.ofSeconds(
                    probes.stream().mapToInt(Probe::seconds).min().orElseThrow());
        }
    }

    record Probe(String name, String type, int seconds) {}

    App withMembers(List<Member> changed) {
        return new App(name, serial, pods, identity, changed, slots);
    }

    App withSlots(List<Slot> changed) {
        return new App(name, serial, pods, identity, members, changed);
    }

    /** Whether half of its allocations pass at all times, so that no edit but a mistake is held for long. */
    boolean isHalfHealthy() {
        return members.stream().filter(Member::staysHealthy).count() * 2 >= members.size();
    }

    Set<Subject> subjects() {
        return slots.stream()
                .flatMap(slot -> members.stream().map(member -> new Subject(slot.id(), member.name())))
                .collect(Collectors.toSet());
    }

    Map<String, String> labelsOf(Member member) {
        return Map.of(
                "app",
                "app-" + serial,
                "life",
                Integer.toString(member.life()),
                "canary",
                Boolean.toString(member.canary()));
    }

    String spec(Map<String, Integer> ports) {
        ObjectNode spec = Json.object();
        if (pods) {
            spec.putObject("podSelector").putObject("matchLabels").put("app", "app-" + serial);
            spec.putObject("canarySelector").putObject("matchLabels").put("canary", "true");
        } else {
            ArrayNode allocations = spec.putArray("allocations");
            for (Member member : members) {
                ObjectNode allocation = allocations
                        .addObject()
                        .put("name", member.name())
                        .put("address", member.address())
                        .put("canary", member.canary());
                allocation.set("ports", Json.of(ports));
                allocation.putObject("labels").put("life", Integer.toString(member.life()));
            }
        }
        if (identity) {
            spec.putObject("identity").put("serviceAccountName", ACCOUNT);
        }
        ArrayNode services = spec.putArray("services");
        for (Slot slot : slots) {
            ObjectNode service =
                    services.addObject().put("name", slot.service()).put("port", slot.port());
            service.putArray("tags").add("life-$(label.life)").add("v" + slot.revision());
            service.putArray("canaryTags").add("life-$(label.life)").add("canary");
            ArrayNode checks = service.putArray("checks");
            // The long timeout keeps a slow machine from failing a probe.
            slot.probes()
                    .forEach(probe -> checks.addObject()
                            .put("name", probe.name())
                            .put("type", probe.type())
                            .put("path", "/")
                            .put("interval", probe.seconds() + "s")
                            .put("timeout", "1m"));
        }
        return spec.toPrettyString();
    }

    Stream<Listing> listings(Map<String, Integer> ports) {
        return members.stream()
                .flatMap(member -> slots.stream()
                        .map(slot -> new Listing(
                                name,
                                member.name(),
                                slot.service(),
                                member.address() + ":" + ports.get(slot.port()),
                                List.of(member.lifeTag(), member.canary() ? "canary" : "v" + slot.revision()),
                                Stream.concat(
                                                slot.probes().stream().map(Probe::name),
                                                pods ? Stream.of("Kubernetes readiness") : Stream.empty())
                                        .sorted()
                                        .toList(),
                                member.isHealthy())));
    }
}
