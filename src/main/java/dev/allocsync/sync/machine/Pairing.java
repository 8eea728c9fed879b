package dev.allocsync.sync.machine;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import dev.allocsync.model.Resolved;
import dev.allocsync.sync.AllocationKey;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Finds the {@link Replacements} of each edit, as soon as it is known what Consul holds. */
final class Pairing {
    private final Parts parts;
    private final Agenda agenda;
    private final Set<Workload> edited = new LinkedHashSet<>();

    Pairing(Parts parts, Agenda agenda) {
        this.parts = parts;
        this.agenda = agenda;
    }

    void edited(Workload workload) {
        edited.add(workload);
        if (!parts.locations().isComplete()) {
            // What earlier edits have removed is still unpaired, and this one may bring its successor.
            workload.allocations().forEach(agenda::decide);
        }
    }

    void pairWhatIsKnown() {
        if (parts.locations().isComplete() && !edited.isEmpty()) {
            edited.forEach(this::pair);
            edited.clear();
        }
    }

    private void pair(Workload workload) {
        Replacements replacements = workload.replacements();
        List<AllocationKey> going = workload.allocations().stream()
                .filter(one -> replacements.awaitsPairing(one.name())
                        && parts.declared().of(one) == null)
                .filter(one -> !parts.cache().markedFor(one).isEmpty()
                        || parts.writes().isBusy(one))
                .toList();
        Set<String> services = going.stream()
                .flatMap(one -> parts.cache().markedFor(one).stream())
                .map(entry -> entry.definition().name())
                .collect(toSet());
        List<String> coming = going.isEmpty()
                ? List.of()
                : workload.allocations().stream()
                        .filter(one -> replacements.maySucceed(one.name()) && isYetToCome(one, services))
                        .map(AllocationKey::name)
                        .toList();
        agenda.decide(workload, replacements.pair(Lists.transform(going, AllocationKey::name), coming));
    }

    /** After a restart every allocation is new to the machine, and one may have only some of its instances in Consul. */
    private boolean isYetToCome(AllocationKey allocation, Set<String> services) {
        Resolved desired = parts.declared().of(allocation);
        if (desired == null) {
            return false;
        }
        return parts.cache().markedFor(allocation).isEmpty()
                ? desired.held() || !desired.instances().isEmpty()
                : Iterables.any(
                        desired.instances(),
                        instance -> services.contains(instance.definition().name())
                                && parts.cache().withId(instance.id()).isEmpty());
    }
}
