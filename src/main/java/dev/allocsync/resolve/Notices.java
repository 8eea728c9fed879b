package dev.allocsync.resolve;

import com.google.common.base.CharMatcher;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.collect.SortedMultiset;
import com.google.common.collect.TreeMultiset;
import dev.allocsync.api.ServiceRef;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Install;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Source;
import dev.allocsync.model.Text;
import dev.allocsync.model.Variables;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/**
 * Finds what is valid but probably not as a workload's author meant. It keeps counts as allocations come and go, so
 * that no step walks them all.
 */
final class Notices {
    private static final int LONGEST_DNS_LABEL = 63;
    private static final CharMatcher NOT_IN_A_LABEL = CharMatcher.anyOf(".:/@+=~");

    /** An endpoint has these from Kubernetes, not from its owner, so one that it lacks is no typo. */
    private static final Set<String> ENDPOINT_LABELS = Set.of(
            Variables.LABEL + Variables.ZONE_LABEL,
            Variables.LABEL + Variables.REF_KIND_LABEL,
            Variables.LABEL + Variables.REF_NAME_LABEL);

    private final List<ServiceTemplate> services;
    private final List<String> ofSpec;
    private final List<Suspicion> suspicions = new ArrayList<>();

    /** The first use of each variable that some allocation should have. */
    private final Map<String, Template.Use> expected = new LinkedHashMap<>();

    private final Multiset<String> present = HashMultiset.create();
    private final SortedMultiset<String> namesOutsideDns = TreeMultiset.create();
    private int allocations;
    private int canaries;

    /**
     * What may be wrong with an allocation, and the names of those that it is wrong with.
     *
     * @param wording makes the notice from the quoted name of the first
     */
    private record Suspicion(Predicate<Resolved> appliesTo, UnaryOperator<String> wording, SortedSet<String> names) {}

    /** @param ofFields what parsing the services has found */
    Notices(Install install, WorkloadSpec spec, List<ServiceTemplate> services, List<String> ofFields) {
        this.services = services;
        ofSpec = new ArrayList<>(ofFields);
        Source source = Source.of(spec);
        if (source instanceof Source.Service service
                && service.reference().nodeAddress() != null
                && service.reference().expose() != ServiceRef.Expose.NODE_PORT) {
            ofSpec.add("serviceRef.nodeAddress: is ignored, since expose is not nodePort");
        }
        Set<String> givenLabels = source.match(new Source.ByKind<>(
                listed -> Set.of(),
                pods -> Set.of(),
                service -> ENDPOINT_LABELS,
                ingress -> Set.of(),
                route -> Set.of()));
        if (source.podSelector().isPresent()) {
            suspectRestarts(install);
        }
        if (source.needsCluster()) {
            suspectPortZero();
            suspectPublished();
        }
        suspectFamilies();
        for (ServiceTemplate service : services) {
            service.constantName()
                    .filter(Notices::isOutsideDns)
                    .ifPresent(name -> ofSpec.add(outsideDns(service.field() + ".name", name)));
            service.uses().stream()
                    .filter(use -> !use.optional() && !givenLabels.contains(use.name()))
                    .forEach(use ->
                            expected.merge(use.name(), use, (first, next) -> isForCanaries(first) ? next : first));
        }
    }

    /** @param sign 1 for an allocation that is resolved, -1 for one that no longer is */
    void count(Resolved resolved, int sign) {
        Allocation allocation = resolved.allocation();
        allocations += sign;
        canaries += allocation.canary() ? sign : 0;
        for (String variable : expected.keySet()) {
            if (Variables.valueOf(variable, allocation) != null) {
                change(present, variable, sign);
            }
        }
        for (Instance instance : resolved.instances()) {
            if (isOutsideDns(instance.definition().name())) {
                change(namesOutsideDns, instance.definition().name(), sign);
            }
        }
        for (Suspicion suspicion : suspicions) {
            if (sign < 0) {
                suspicion.names().remove(allocation.name());
            } else if (suspicion.appliesTo().test(resolved)) {
                suspicion.names().add(allocation.name());
            }
        }
    }

    List<String> current() {
        List<String> notices = new ArrayList<>();
        suspicions.stream()
                .filter(suspicion -> !suspicion.names().isEmpty())
                .forEach(suspicion -> notices.add(
                        suspicion.wording().apply(Text.quote(suspicion.names().first()))));
        expected.values().stream()
                .filter(use -> (isForCanaries(use) ? canaries : allocations) > 0 && !present.contains(use.name()))
                .forEach(use -> notices.add(absent(use)));
        namesOutsideDns.elementSet().stream()
                .filter(name -> services.stream()
                        .noneMatch(service -> service.constantName().equals(Optional.of(name))))
                .findFirst()
                .ifPresent(name -> notices.add(outsideDns("services", name)));
        notices.addAll(ofSpec);
        return List.copyOf(notices);
    }

    private void suspectRestarts(Install install) {
        String field = services.stream()
                .flatMap(service -> service.checks().stream())
                .filter(CheckTemplate::restarts)
                .map(check -> check.field() + ".checkRestart")
                .findFirst()
                .orElse(null);
        if (field == null) {
            return;
        }
        if (install.features().contains(Feature.RESTART)) {
            suspect(
                    resolved -> resolved.allocation().origin() instanceof Origin.Pod pod
                            && !pod.consents().contains(Feature.RESTART),
                    pod -> field + ": Pod " + pod + " does not allow eviction; annotate it with " + Feature.CONSENT
                            + ": restart");
        } else {
            ofSpec.add(field + ": no Pod is evicted; add restart to ALLOCSYNC_FEATURES");
        }
    }

    private void suspectPortZero() {
        services.stream()
                .filter(service -> !service.hasPort())
                .forEach(service -> suspect(
                        resolved -> resolved.instances().stream()
                                .anyMatch(instance -> instance.field().equals(service.field())
                                        && instance.definition().port() == 0),
                        allocation -> service.field() + ".port: is not set, so " + allocation
                                + " is registered on port 0; name a port, or write 0 if that is meant"));
    }

    private void suspectPublished() {
        services.stream()
                .filter(ServiceTemplate::followsReadiness)
                .findFirst()
                .ifPresent(service -> suspect(
                        resolved -> resolved.allocation().origin() instanceof Origin.Endpoint endpoint
                                && endpoint.published(),
                        allocation -> service.field() + ".readiness: " + allocation
                                + " is not ready, but passes because its Service has publishNotReadyAddresses"));
    }

    private void suspectFamilies() {
        services.stream()
                .filter(service -> service.families().size() == 1)
                .forEach(service -> suspect(
                        resolved -> !resolved.held() && service.missesFamilyOf(resolved.allocation()),
                        allocation -> service.field() + ".ipFamilies: " + allocation + " has no "
                                + service.families().get(0).word() + " address, so it is not registered"));
    }

    private void suspect(Predicate<Resolved> appliesTo, UnaryOperator<String> wording) {
        suspicions.add(new Suspicion(appliesTo, wording, new TreeSet<>()));
    }

    private static String absent(Template.Use use) {
        boolean meansZone = use.name().equals(Variables.LABEL + Variables.ZONE_LABEL);
        return use.field() + ": no allocation has " + Text.quote("$(" + use.name() + ")") + ", so it is empty"
                + (meansZone ? "; use $(" + Variables.ZONE + ")" : "");
    }

    private static boolean isForCanaries(Template.Use use) {
        return use.field().startsWith("canary", use.field().indexOf('.') + 1);
    }

    /** Consul reads what stands before a dot as a tag. */
    private static boolean isOutsideDns(String name) {
        return name.length() > LONGEST_DNS_LABEL || NOT_IN_A_LABEL.matchesAnyOf(name);
    }

    private static String outsideDns(String field, String name) {
        if (name.length() <= LONGEST_DNS_LABEL && name.indexOf('.') < 0) {
            return field + ": " + Text.quote(name)
                    + " is no host name, so DNS clients may refuse it; use Consul's HTTP API";
        }
        return field + ": Consul's DNS cannot serve " + Text.quote(name) + ", which "
                + (name.indexOf('.') >= 0 ? "has a dot" : "is longer than 63 characters") + "; its HTTP API can";
    }

    private static void change(Multiset<String> counts, String key, int sign) {
        counts.setCount(key, counts.count(key) + sign);
    }
}
