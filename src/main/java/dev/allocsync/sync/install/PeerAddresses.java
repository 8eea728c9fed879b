package dev.allocsync.sync.install;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Maps;
import com.google.common.primitives.Ints;
import dev.allocsync.model.Target;
import dev.allocsync.model.TriedInstance;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** A peer's instances as last listed, and what each of their addresses has done when it was tried. */
final class PeerAddresses {
    // A sample has so many of the addresses that have answered, and as many of the others.
    private static final int SMALLEST_SAMPLE = 5;
    private static final int LARGEST_SAMPLE = 64;
    private static final int SAMPLES_FOR_ALL = 24;

    /** By ID. */
    private final Map<String, TriedInstance> instances = new LinkedHashMap<>();

    /** Those of {@link #instances}, with the one that was tried longest ago at the front. */
    private final Map<Target, Contact> contacts = new LinkedHashMap<>();

    enum Contact {
        /** It has never answered. */
        UNKNOWN,
        /** Nor did it while others answered, or while its operator kept vouching for it. */
        OUT_OF_REACH,
        ANSWERS,
        /** It has answered, but not to the last try. It may have left the peer since the listing. */
        MISSED,
        /** It has answered, and has since missed two tries while it was still listed. */
        SILENT
    }

    void listed(List<TriedInstance> found) {
        instances.clear();
        contacts.keySet().retainAll(found.stream().map(TriedInstance::target).collect(toSet()));
        for (TriedInstance instance : found) {
            instances.put(instance.id(), instance);
            // A mark shows that it has answered a former leader.
            contacts.putIfAbsent(instance.target(), instance.isMarked() ? Contact.SILENT : Contact.UNKNOWN);
        }
    }

    List<Target> all() {
        return List.copyOf(contacts.keySet());
    }

    /** Those in doubt, and the next few of the rest. */
    List<Target> sample() {
        int size = Ints.constrainToRange(contacts.size() / SAMPLES_FOR_ALL, SMALLEST_SAMPLE, LARGEST_SAMPLE);
        return Stream.of(
                        next(LARGEST_SAMPLE, Set.of(Contact.MISSED, Contact.SILENT)),
                        next(size, Set.of(Contact.ANSWERS)),
                        next(size, Set.of(Contact.UNKNOWN, Contact.OUT_OF_REACH)))
                .flatMap(List::stream)
                .toList();
    }

    /** @param isListCurrent whether the instances are known to be still registered */
    void tried(List<Target> targets, Set<Target> answering, boolean isListCurrent) {
        for (Target target : targets) {
            Contact ifSilent = switch (requireNonNull(contacts.remove(target))) {
                case UNKNOWN -> answering.isEmpty() ? Contact.UNKNOWN : Contact.OUT_OF_REACH;
                case OUT_OF_REACH -> Contact.OUT_OF_REACH;
                case ANSWERS -> Contact.MISSED;
                case MISSED -> isListCurrent ? Contact.SILENT : Contact.MISSED;
                case SILENT -> Contact.SILENT;
            };
            contacts.put(target, answering.contains(target) ? Contact.ANSWERS : ifSilent);
        }
    }

    boolean has(Contact contact) {
        return contacts.containsValue(contact);
    }

    void takeSilentForOutOfReach() {
        contacts.replaceAll((target, contact) -> contact == Contact.SILENT ? Contact.OUT_OF_REACH : contact);
    }

    /** Those that are silent and still pass, with the mark that they lack. */
    List<TriedInstance> toMark() {
        return instances.values().stream()
                .filter(one -> !one.isMarked() && contacts.get(one.target()) == Contact.SILENT)
                .map(one -> one.withMark(true))
                .toList();
    }

    /** Those that answer again, without their mark. */
    List<TriedInstance> toClear() {
        return instances.values().stream()
                .filter(one -> one.isMarked() && contacts.get(one.target()) == Contact.ANSWERS)
                .map(one -> one.withMark(false))
                .toList();
    }

    void written(List<TriedInstance> changed) {
        changed.forEach(instance -> instances.put(instance.id(), instance));
    }

    private List<Target> next(int count, Set<Contact> which) {
        return Maps.filterValues(contacts, which::contains).keySet().stream()
                .limit(count)
                .toList();
    }
}
