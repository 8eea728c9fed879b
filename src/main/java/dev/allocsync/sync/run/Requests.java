package dev.allocsync.sync.run;

import com.google.common.collect.Lists;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.Member;
import dev.allocsync.consul.NodeRecords;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Target;
import dev.allocsync.model.Text;
import dev.allocsync.model.TriedInstance;
import dev.allocsync.resolve.SelfService;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.Input;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes the machine's requests to Consul. Each call blocks, and returns the answer as the machine's next input. */
public final class Requests {
    private static final Logger LOG = LoggerFactory.getLogger(Requests.class);

    private final Registry registry;
    private final Supplier<Token> operatorToken;
    private final Connector connector;

    /** Returns the targets that complete a TCP connection in time. */
    public interface Connector {
        Set<Target> answering(List<Target> targets, Duration timeout) throws IOException;
    }

    private interface Call {
        Input make() throws ConsulFailure;
    }

    public Requests(Registry registry, Supplier<Token> operatorToken, Connector connector) {
        this.operatorToken = operatorToken;
        this.connector = connector;
        this.registry = registry;
    }

    public Input make(Effect.Request request) {
        if (request instanceof Effect.Write write) {
            return attempt(
                    () -> new BatchWriter(registry, write).write(), failure -> BatchWriter.failed(write, failure));
        }
        if (request instanceof Effect.Read read) {
            return attempt(() -> read(read), failure -> readFailed(read.location(), failure));
        }
        if (request instanceof Effect.ReadHealth read) {
            return attempt(() -> readHealth(read), failure -> readFailed(read.location(), failure));
        }
        if (request instanceof Effect.ConfirmDeletion deletion) {
            return attempt(
                    () -> confirm(deletion),
                    failure -> new Input.DeletionAnswered(deletion.workload(), List.of(), failure));
        }
        if (request instanceof Effect.RemoveLocation removal) {
            return attempt(
                    () -> remove(removal.location()),
                    failure -> new Input.LocationRemovalFailed(removal.location(), failure));
        }
        if (request instanceof Effect.ReadFirstNode read) {
            return aboutInstall(read.cluster(), () -> readFirstNode(read.cluster()));
        }
        if (request instanceof Effect.UpdateNodes update) {
            return aboutInstall(update.cluster(), () -> update(update));
        }
        if (request instanceof Effect.ListSyncedServices) {
            return attempt(
                    () -> new Input.SyncedServicesListed(registry.syncedServices()),
                    failure -> new Input.SyncedServicesListed(null));
        }
        if (request instanceof Effect.ListPeer list) {
            return aboutInstall(list.cluster(), () -> listPeer(list));
        }
        if (request instanceof Effect.ListInstalls list) {
            return attempt(() -> listInstalls(list), failure -> new Input.InstallsListed(List.of(), failure));
        }
        if (request instanceof Effect.MarkInstances marks) {
            return aboutInstall(marks.cluster(), () -> mark(marks));
        }
        if (request instanceof Effect.Connect connect) {
            return aboutInstall(connect.cluster(), () -> connect(connect));
        }
        return attempt(this::survey, failure -> new Input.SurveyFailed(failure));
    }

    private Input survey() throws ConsulFailure {
        Layout layout = registry.survey();
        return new Input.Surveyed(layout);
    }

    static Location locate(Registry registry, String name, @Nullable Member agent) {
        return agent == null ? registry.at(name) : registry.agentOf(agent);
    }

    private Input read(Effect.Read request) throws ConsulFailure {
        List<Entry> entries =
                locate(registry, request.location(), request.agent()).read();
        return new Input.Read(request.location(), entries);
    }

    private Input readHealth(Effect.ReadHealth request) throws ConsulFailure {
        List<Entry> changed =
                locate(registry, request.location(), request.agent()).changedHealth(request.entries());
        return new Input.HealthRead(request.location(), changed);
    }

    private Input remove(String location) throws ConsulFailure {
        boolean isGone = registry.at(location).remove();
        return new Input.LocationRemoved(location, isGone);
    }

    private Input confirm(Effect.ConfirmDeletion request) throws ConsulFailure {
        List<String> unclear = unclearLocations(request);
        if (unclear.isEmpty() && !request.names().isEmpty()) {
            for (String name : request.names()) {
                if (!registry.mayRead(name)) {
                    throw ConsulFailure.hidden("cannot confirm that the instances are gone", name);
                }
            }
            // The token may have got its rights only after the first listing.
            unclear = unclearLocations(request);
        }
        return new Input.DeletionAnswered(request.workload(), unclear, null);
    }

    private List<String> unclearLocations(Effect.ConfirmDeletion request) throws ConsulFailure {
        List<String> unclear = new ArrayList<>();
        for (String location : request.locations()) {
            if (!registry.at(location).isClearOf(request.workload())) {
                unclear.add(location);
            }
        }
        return unclear;
    }

    private Input readFirstNode(String cluster) throws ConsulFailure {
        FirstNode node = registry.records().read(cluster);
        return new Input.FirstNodeRead(cluster, node);
    }

    private Input update(Effect.UpdateNodes request) throws ConsulFailure {
        registry.records().update(request.cluster(), request.update());
        return new Input.NodesUpdated(request.cluster(), request.update());
    }

    private Input listInstalls(Effect.ListInstalls request) throws ConsulFailure {
        List<String> writable = new ArrayList<>();
        for (String cluster : registry.records().installs()) {
            if (request.known().contains(cluster) || registry.records().mayWrite(cluster)) {
                writable.add(cluster);
            }
        }
        return new Input.InstallsListed(writable, null);
    }

    private Input listPeer(Effect.ListPeer request) throws ConsulFailure {
        List<TriedInstance> instances = new ArrayList<>();
        registry.records().forEachEntry(request.cluster(), entry -> {
            if (entry.isOwnedBy(request.cluster()) && !entry.workload().equals(SelfService.KEY)) {
                TriedInstance.of(entry, request.guard()).ifPresent(instances::add);
            }
        });
        return new Input.PeerListed(request.cluster(), instances);
    }

    private Input mark(Effect.MarkInstances request) throws ConsulFailure {
        for (List<TriedInstance> some : Lists.partition(request.instances(), NodeRecords.MOST_MARKS)) {
            registry.records().mark(request.cluster(), request.guard(), some, request.question());
        }
        return new Input.InstancesMarked(request);
    }

    private Input connect(Effect.Connect request) throws ConsulFailure {
        try {
            Set<Target> answering = connector.answering(request.targets(), request.timeout());
            return new Input.Connected(request.cluster(), answering);
        } catch (IOException failure) {
            // A failure of our own is no silence of theirs.
            throw new ConsulFailure(
                    ConsulFailure.Kind.UNREACHABLE, "cannot open connections: " + Text.causeOf(failure));
        }
    }

    private Input aboutInstall(String cluster, Call call) {
        return attempt(call, failure -> new Input.InstallRequestFailed(cluster, failure));
    }

    private static Input readFailed(String location, ConsulFailure failure) {
        return new Input.ReadFailed(location, failure);
    }

    private Input attempt(Call call, Function<ConsulFailure, Input> onFailure) {
        try {
            return call.make();
        } catch (ConsulFailure failure) {
            return onFailure.apply(failure.under(operatorToken.get()));
        } catch (RuntimeException fault) {
            LOG.error("Unexpected failure; starting again from what Consul holds", fault);
            return onFailure.apply(
                    new ConsulFailure(ConsulFailure.Kind.UNAVAILABLE, "unexpected failure, see the operator's log"));
        }
    }
}
