package dev.allocsync.controller.reconcile;

import static java.util.stream.Collectors.toSet;

import com.google.common.base.Ascii;
import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.common.collect.Table;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.model.Install;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.AllowedNames;
import dev.allocsync.resolve.DeclaredNames;
import dev.allocsync.resolve.NameRule;
import dev.allocsync.sync.SyncStatus;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the namespaces' service names apart. A workload holds the names that it was granted, and those under which it has
 * entries. What it holds it is never refused. It guards who holds what, with each name in lower case.
 */
public final class NameOwners {
    /** A variable may give a new name for each Pod. */
    private static final int MAX_REFUSED = 100;

    private final Install install;
    private final Supplier<Stream<ConsulWorkload>> workloads;
    private final Consumer<WorkloadKey> wake;
    private final Map<WorkloadKey, Holder> holders = new HashMap<>();

    /** For each name and holder, whether that shares it. */
    private final Table<String, WorkloadKey, Boolean> byName = HashBasedTable.create();

    private final Set<WorkloadKey> refused = new HashSet<>();

    /** The names of entries whose workload is not declared, such as those that a former cluster has left. */
    private Map<WorkloadKey, Set<String>> undeclared = Map.of();

    private boolean hasReadStatuses;

    /** Those that wait for Consul's first word; null while nothing has to. */
    private @Nullable Set<WorkloadKey> awaitingConsul;

    private static final class Holder {
        /** The newest last. */
        final List<Claim> claims = new ArrayList<>(1);

        Set<String> registered = Set.of();

        /** Its column of {@link #byName}. */
        Map<String, Boolean> held = Map.of();
    }

    /** One spec's names. They stay held until it is closed and the workload has {@link #settle settled}. */
    final class Claim implements NameRule {
        private final WorkloadKey key;
        private final DeclaredNames declared;
        private final AllowedNames allowed;
        private final Set<String> granted = new HashSet<>(0);
        private final Map<String, Boolean> denied = new HashMap<>(0);
        private volatile boolean isClosed;

        private Claim(WorkloadKey key, WorkloadSpec spec) {
            this.key = key;
            declared = DeclaredNames.in(install, key, spec);
            allowed = new AllowedNames(install, key);
        }

        @Override
        public Optional<Problem> refusalOf(String field, String name, boolean isShared) {
            return ask(this, field, name, isShared);
        }

        void close() {
            isClosed = true;
        }
    }

    /**
     * @param workloads all of the install; it is asked once, at the first call
     * @param wake must not block
     */
    NameOwners(Install install, Supplier<Stream<ConsulWorkload>> workloads, Consumer<WorkloadKey> wake) {
        this.install = install;
        this.workloads = workloads;
        this.wake = wake;
    }

    /** It comes before any other change, since those are newer. */
    private void readStatuses() {
        if (hasReadStatuses) {
            return;
        }
        hasReadStatuses = true;
        List<ConsulWorkload> all = workloads.get().toList();
        List<Claim> unrecorded = new ArrayList<>();
        for (ConsulWorkload workload : all) {
            WorkloadStatus status = workload.getStatus();
            Claim claim = open(WorkloadKey.of(workload), workload.getSpec());
            claim.close();
            holderOf(claim.key).registered = namesIn(status.services());
            if (status.applied() != null) {
                claim.granted.addAll(status.applied().names());
            } else if (status.observedGeneration() > 0 && !install.policy().listsNames()) {
                unrecorded.add(claim);
            }
            index(claim.key);
        }
        // Those of a release that kept no record get what no other namespace has entries of, and share it in a tie.
        unrecorded.forEach(claim -> claim.declared.constant().keySet().stream()
                .filter(name -> othersOf(name, claim.key).isEmpty())
                .forEach(claim.granted::add));
        unrecorded.forEach(claim -> index(claim.key));
    }

    /** @param status null once the workload is forgotten */
    public synchronized void statusChanged(WorkloadKey key, @Nullable SyncStatus status) {
        readStatuses();
        SyncStatus.Counts counts = status == null ? null : status.counts();
        if (status == null || counts != null) {
            Set<String> names = counts == null ? Set.of() : namesIn(counts.services());
            if (!names.equals(holderOf(key).registered)) {
                holderOf(key).registered = names;
                update(key);
            }
            dropIfEmpty(key);
        }
    }

    /** Takes the names of all entries whose workload is not declared. */
    public synchronized void foundUndeclared(Map<WorkloadKey, Set<String>> names) {
        readStatuses();
        Set<WorkloadKey> concerned = Set.copyOf(Sets.union(undeclared.keySet(), names.keySet()));
        undeclared = names;
        concerned.forEach(this::update);
        concerned.forEach(this::dropIfEmpty);
    }

    synchronized void awaitConsul() {
        readStatuses();
        awaitingConsul = install.policy().listsNames() ? null : new HashSet<>();
    }

    synchronized void stopAwaitingConsul() {
        Optional.ofNullable(awaitingConsul).ifPresent(waiting -> waiting.forEach(wake));
        awaitingConsul = null;
    }

    /** A workload that no operator has seen must not get a name that Consul may show to be another's. It is woken later. */
    synchronized boolean mustWait(ConsulWorkload workload) {
        if (awaitingConsul != null && workload.getStatus().observedGeneration() <= 0) {
            awaitingConsul.add(WorkloadKey.of(workload));
        }
        return awaitingConsul != null && awaitingConsul.contains(WorkloadKey.of(workload));
    }

    synchronized Claim open(WorkloadKey key, WorkloadSpec spec) {
        readStatuses();
        Claim claim = new Claim(key, spec);
        holderOf(key).claims.add(claim);
        return claim;
    }

    /** Lets go of what only closed claims hold. Until then, a spec that is opened anew cannot lose its names in between. */
    synchronized void settle(WorkloadKey key) {
        readStatuses();
        List<Claim> claims = holderOf(key).claims;
        if (claims.removeIf(claim -> claim.isClosed)) {
            if (claims.stream().allMatch(claim -> claim.denied.isEmpty())) {
                refused.remove(key);
            }
            update(key);
        }
        dropIfEmpty(key);
    }

    /** Whether the workload would now get a name that it was refused, so that its specs must be opened anew. */
    synchronized boolean isOutdated(WorkloadKey key) {
        return refused.contains(key)
                && holderOf(key).claims.stream()
                        .anyMatch(claim -> claim.denied.entrySet().stream()
                                .anyMatch(name -> refusalOf(claim, "", name.getKey(), name.getValue())
                                        .isEmpty()));
    }

    /** Those that its status is to keep. */
    synchronized List<String> grantedTo(WorkloadKey key) {
        return claimsOf(key).stream()
                .flatMap(claim -> claim.granted.stream())
                .distinct()
                .sorted()
                .limit(WorkloadStatus.Applied.MAX_NAMES)
                .toList();
    }

    /** For a name that the workload holds, though the install's list no longer gives it that. */
    synchronized Optional<Problem> withdrawnFrom(WorkloadKey key) {
        return claimsOf(key).stream()
                .filter(claim -> install.policy().listsNames())
                .limit(1)
                .flatMap(claim -> holderOf(key).held.keySet().stream()
                        .flatMap(name -> claim.allowed.refusalOf("services", name, false).stream()))
                .findFirst()
                .map(refusal -> new Problem(
                        refusal.reason(), refusal.message() + "; its instances stay until you rename or remove it"));
    }

    /** For a name that it holds together with another namespace, though one of the two has not agreed. */
    synchronized Optional<String> noticeFor(WorkloadKey key) {
        if (install.policy().listsNames() || !holders.containsKey(key)) {
            return Optional.empty();
        }
        return holderOf(key).held.entrySet().stream()
                .flatMap(name -> rivalFor(name.getKey(), key, name.getValue()).stream()
                        .map(rival -> "services: " + Text.quote(name.getKey()) + " is also registered by the workload "
                                + rival + "; rename one, or set shared: true in both"))
                .findFirst();
    }

    private synchronized Optional<Problem> ask(Claim claim, String field, String name, boolean isShared) {
        String lower = Ascii.toLowerCase(name);
        Optional<Problem> refusal = refusalOf(claim, field, name, isShared);
        if (refusal.isPresent() && claim.denied.size() < MAX_REFUSED) {
            claim.denied.put(lower, isShared);
            refused.add(claim.key);
        } else if (refusal.isEmpty() && claim.declared.constant().containsKey(lower) && claim.granted.add(lower)) {
            update(claim.key);
        }
        return refusal;
    }

    private Optional<Problem> refusalOf(Claim claim, String field, String name, boolean isShared) {
        String lower = Ascii.toLowerCase(name);
        if (install.policy().listsNames()) {
            return byName.contains(lower, claim.key)
                    ? Optional.empty()
                    : claim.allowed.refusalOf(field, name, isShared);
        }
        boolean isOwn = othersOf(lower, claim.key).size() < byName.row(lower).size();
        return rivalFor(lower, claim.key, isShared)
                .filter(rival -> !isOwn)
                .map(rival -> Problem.at(
                        Reason.CONFLICT,
                        field,
                        Text.quote(name) + " belongs to the workload " + rival
                                + "; choose another name, or set shared: true in both"));
    }

    /** A holder in another namespace with which the name cannot be shared. */
    private Optional<WorkloadKey> rivalFor(String name, WorkloadKey key, boolean isShared) {
        return Maps.filterValues(othersOf(name, key), shares -> !(shares && isShared)).keySet().stream()
                .min(Comparator.comparing(WorkloadKey::toString));
    }

    private Map<WorkloadKey, Boolean> othersOf(String name, WorkloadKey key) {
        return Maps.filterKeys(byName.row(name), other -> !other.namespace().equals(key.namespace()));
    }

    /** Wakes those whose notices or refusals may have changed. */
    private void update(WorkloadKey key) {
        Set<String> changed = index(key);
        if (changed.isEmpty()) {
            return;
        }
        if (!install.policy().listsNames()) {
            changed.stream()
                    .flatMap(name -> othersOf(name, key).keySet().stream())
                    .distinct()
                    .forEach(wake);
        }
        List.copyOf(refused).stream().filter(this::isOutdated).forEach(wake);
    }

    /** Returns the names that it has gained, lost, or begun or ceased to share. */
    private Set<String> index(WorkloadKey key) {
        Holder holder = holderOf(key);
        List<Claim> claims = holder.claims;
        Map<String, Boolean> held = new TreeMap<>();
        Stream.of(
                        claims.stream().flatMap(claim -> claim.granted.stream()),
                        holder.registered.stream(),
                        undeclared.getOrDefault(key, Set.of()).stream().map(Ascii::toLowerCase))
                .flatMap(names -> names)
                .forEach(name -> held.put(
                        name,
                        !claims.isEmpty()
                                && claims.get(claims.size() - 1).declared.shares(name)));
        Set<String> changed = Sets.symmetricDifference(holder.held.entrySet(), held.entrySet()).stream()
                .map(Map.Entry::getKey)
                .collect(toSet());
        for (String name : changed) {
            byName.remove(name, key);
            Optional.ofNullable(held.get(name)).ifPresent(shares -> byName.put(name, key, shares));
        }
        holder.held = held;
        return changed;
    }

    private Holder holderOf(WorkloadKey key) {
        return holders.computeIfAbsent(key, unused -> new Holder());
    }

    private List<Claim> claimsOf(WorkloadKey key) {
        return holders.containsKey(key) ? holderOf(key).claims : List.of();
    }

    private void dropIfEmpty(WorkloadKey key) {
        holders.computeIfPresent(
                key, (same, holder) -> holder.claims.isEmpty() && holder.held.isEmpty() ? null : holder);
    }

    private static Set<String> namesIn(Collection<WorkloadStatus.ServiceCounts> services) {
        return services.stream()
                .filter(service -> service.instances() > 0)
                .map(service -> Ascii.toLowerCase(service.name()))
                .collect(toSet());
    }
}
