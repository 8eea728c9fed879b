package dev.allocsync.sync;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.NodeRecords;
import dev.allocsync.consul.SyncedService;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import dev.allocsync.model.FailingCheck;
import dev.allocsync.model.Target;
import dev.allocsync.model.Term;
import dev.allocsync.model.TriedInstance;
import dev.allocsync.model.Verdict;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Something that the machine is told. Inputs are plain values, so a run can be printed and played again. */
public sealed interface Input {
    void applyTo(Handler handler);

    // What Kubernetes says.

    record Declare(Declaration declaration) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    /** What a former leader found failing, so that it is known since when. It comes before the first declaration. */
    record Recall(WorkloadKey workload, List<FailingCheck> failing) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    /** The workload is gone. Any entries that it leaves become orphans. */
    record Forget(WorkloadKey workload) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    /** Removes the workload's entries, unless it has been declared meanwhile. */
    record RemoveOrphans(WorkloadKey workload) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    record Renewed(Term term) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    // What the process finds.

    record Probed(WorkloadKey workload, String allocation, String checkId, Verdict verdict) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    /** @param addresses empty if the name does not resolve */
    record LookedUp(String host, List<InetAddress> addresses) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    /** Whether none of the probed addresses answers, so that the silence of each may be the operator's own. */
    record CutOff(boolean isCutOff) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    /** The operator's own token is another. */
    record TokenChanged() implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    /** Starts no more writes, but for the removal of the operator's own service. */
    record Stop() implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    // What the watches of Consul tell.

    /** Consul itself may have changed a check there. */
    record HealthChanged(String location) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    /** @param instances the IDs of all that have a check which does not pass, on any member */
    record Failing(Set<String> instances) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    record MembersChanged() implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    // The answers to requests.

    record Surveyed(Layout layout) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    record SurveyFailed(ConsulFailure failure) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    record Read(String location, List<Entry> entries) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    record HealthRead(String location, List<Entry> changed) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    /** For either kind of read. */
    record ReadFailed(String location, ConsulFailure failure) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    /**
     * @param outcomes none for a change that was not tried
     * @param ended the workloads' tokens that turned out to be of no more use
     */
    record Written(Effect.Write request, List<Location.Outcome> outcomes, Set<Token> ended) implements Input {
        public record Done(AllocationKey allocation, Change change, Entry stored) {}

        public record Failed(AllocationKey allocation, Change change, ConsulFailure failure) {}

        public List<Done> successes() {
            Map<String, Effect.Write.Item> items = itemsById();
            return outcomes.stream()
                    .filter(outcome -> outcome.failure() == null)
                    .map(outcome -> new Done(ownerOf(outcome, items), outcome.change(), outcome.stored()))
                    .toList();
        }

        public List<Failed> failures() {
            List<Location.Outcome> failed = outcomes.stream()
                    .filter(outcome -> outcome.failure() != null)
                    .toList();
            Map<String, Effect.Write.Item> items = failed.isEmpty() ? Map.of() : itemsById();
            return failed.stream()
                    .map(outcome ->
                            new Failed(ownerOf(outcome, items), outcome.change(), requireNonNull(outcome.failure())))
                    .toList();
        }

        private Map<String, Effect.Write.Item> itemsById() {
            return Maps.uniqueIndex(
                    request.items(), item -> item.change().entry().id());
        }

        private static AllocationKey ownerOf(Location.Outcome outcome, Map<String, Effect.Write.Item> items) {
            return requireNonNull(items.get(outcome.change().entry().id())).key();
        }

        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    /** @param unclear the locations that still list something of the workload */
    record DeletionAnswered(
            WorkloadKey workload,
            List<String> unclear,
            @Nullable ConsulFailure failure) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    /** @param isGone false if something is still registered there */
    record LocationRemoved(String location, boolean isGone) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    record LocationRemovalFailed(String location, ConsulFailure failure) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    record FirstNodeRead(String cluster, FirstNode node) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    record NodesUpdated(String cluster, NodeRecords.Update update) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    record PeerListed(String cluster, List<TriedInstance> instances) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    /** @param answering the targets that completed a connection */
    record Connected(String cluster, Set<Target> answering) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    /** Anything may have changed at a watched location. */
    record LocationChanged(String location) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    /** @param services null if they could not be read */
    record SyncedServicesListed(@Nullable List<SyncedService> services) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    /** @param clusters those whose nodes the token may write */
    record InstallsListed(List<String> clusters, @Nullable ConsulFailure failure) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    record InstancesMarked(Effect.MarkInstances request) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    /** @param findings by the ID of each held orphan that was tried, why it is dead; empty if it is not */
    record OrphansTried(Map<String, String> findings) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    /** For any request about this install's nodes, or a peer's. */
    record InstallRequestFailed(String cluster, ConsulFailure failure) implements Input {
        @Override
        public void applyTo(Handler handler) {
            handler.on(this);
        }
    }

    /** Has a method for each input, so that one which is left out does not compile. */
    interface Handler {
        void on(Declare input);

        void on(Recall input);

        void on(Forget input);

        void on(RemoveOrphans input);

        void on(Renewed input);

        void on(Probed input);

        void on(LookedUp input);

        void on(CutOff input);

        void on(TokenChanged input);

        void on(Stop input);

        void on(HealthChanged input);

        void on(Failing input);

        void on(MembersChanged input);

        void on(Surveyed input);

        void on(SurveyFailed input);

        void on(Read input);

        void on(HealthRead input);

        void on(ReadFailed input);

        void on(Written input);

        void on(DeletionAnswered input);

        void on(LocationRemoved input);

        void on(LocationRemovalFailed input);

        void on(FirstNodeRead input);

        void on(NodesUpdated input);

        void on(PeerListed input);

        void on(Connected input);

        void on(LocationChanged input);

        void on(SyncedServicesListed input);

        void on(InstallsListed input);

        void on(InstancesMarked input);

        void on(OrphansTried input);

        void on(InstallRequestFailed input);
    }
}
