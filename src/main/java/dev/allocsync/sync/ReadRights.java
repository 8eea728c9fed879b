package dev.allocsync.sync;

import static java.util.stream.Collectors.groupingBy;

import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Registry;
import dev.allocsync.model.Problem;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Plan;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** To a token that may not read a service, its entries look deleted. This tells the two apart. */
final class ReadRights {
    /** A workload may have thousands of names, and each costs a request. That many readable ones mean a real loss. */
    private static final int ENOUGH_READABLE = 16;

    private final ConsulClient client;

    ReadRights(ConsulClient client) {
        this.client = client;
    }

    /** Refuses the registrations of entries that only look deleted, since writing them again would never end. */
    List<Registry.Outcome> refusalsIn(Plan plan) throws ConsulFailure {
        Map<String, List<Change>> vanished = plan.writes().stream()
                .filter(change -> change instanceof Change.Register register && register.before() == null)
                .collect(groupingBy(change -> change.entry().definition().name()));
        List<Registry.Outcome> refusals = new ArrayList<>();
        int readable = 0;
        for (Map.Entry<String, List<Change>> named : vanished.entrySet()) {
            if (!client.mayRead(named.getKey())) {
                ConsulFailure denial = denial("Consul does not show what was registered", named.getKey());
                named.getValue().forEach(change -> refusals.add(new Registry.Outcome(change, denial)));
            } else if (++readable == ENOUGH_READABLE) {
                break;
            }
        }
        return refusals;
    }

    /** Why an empty listing does not prove that these services are gone. */
    Optional<Problem> doubtOfDeletion(Set<String> names) throws ConsulFailure {
        for (String name : names) {
            if (!client.mayRead(name)) {
                return Optional.of(denial("cannot confirm that the instances are gone", name)
                        .problem());
            }
        }
        return Optional.empty();
    }

    private static ConsulFailure denial(String what, String service) {
        return new ConsulFailure(
                ConsulFailure.Kind.DENIED,
                what + "; the token needs the rule " + ConsulFailure.rule("service", service, "write"));
    }
}
