package dev.allocsync.sync;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.Member;
import dev.allocsync.consul.Registry;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Target;
import dev.allocsync.model.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes the machine's requests to Consul. Each call blocks, and returns the answer as the machine's next input. */
public final class Requests {
    private static final Logger LOG = LoggerFactory.getLogger(Requests.class);

    private final Registry registry;
    private final Connector connector;

    /** Returns some of the targets that complete a TCP connection in time, if any does. */
    public interface Connector {
        List<Target> answering(List<Target> targets, Duration timeout) throws IOException;
    }

    private interface Call {
        SyncMachine.Input make() throws ConsulFailure;
    }

    public Requests(Registry registry, Connector connector) {
        this.connector = connector;
        this.registry = registry;
    }

    public SyncMachine.Input make(Effect.Request request) {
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
                    failure -> machine -> machine.deletionAnswered(deletion.workload(), List.of(), failure));
        }
        if (request instanceof Effect.RemoveLocation removal) {
            return attempt(
                    () -> remove(removal.location()),
                    failure -> machine -> machine.resync().locationRemovalFailed(removal.location(), failure));
        }
        if (request instanceof Effect.ReadFirstNode read) {
            return aboutInstall(read.cluster(), () -> readFirstNode(read.cluster()));
        }
        if (request instanceof Effect.UpdateNodes update) {
            return aboutInstall(update.cluster(), () -> update(update));
        }
        if (request instanceof Effect.ListPeer list) {
            return aboutInstall(list.cluster(), () -> listPeer(list.cluster()));
        }
        if (request instanceof Effect.Connect connect) {
            return aboutInstall(connect.cluster(), () -> connect(connect));
        }
        return attempt(this::survey, failure -> machine -> machine.resync().surveyFailed(failure));
    }

    private SyncMachine.Input survey() throws ConsulFailure {
        Layout layout = registry.survey();
        return machine -> machine.resync().surveyed(layout);
    }

    static Location locate(Registry registry, String name, @Nullable Member agent) {
        return agent == null ? registry.at(name) : registry.agentOf(agent);
    }

    private SyncMachine.Input read(Effect.Read request) throws ConsulFailure {
        List<Entry> entries =
                locate(registry, request.location(), request.agent()).read();
        return machine -> machine.resync().read(request.location(), entries);
    }

    private SyncMachine.Input readHealth(Effect.ReadHealth request) throws ConsulFailure {
        List<Entry> changed =
                locate(registry, request.location(), request.agent()).changedHealth(request.entries());
        return machine -> machine.resync().healthRead(request.location(), changed);
    }

    private SyncMachine.Input remove(String location) throws ConsulFailure {
        boolean isGone = registry.at(location).remove();
        return machine -> machine.resync().locationRemoved(location, isGone);
    }

    private SyncMachine.Input confirm(Effect.ConfirmDeletion request) throws ConsulFailure {
        List<String> unclear = new ArrayList<>();
        for (String location : request.locations()) {
            if (!registry.at(location).isClearOf(request.workload())) {
                unclear.add(location);
            }
        }
        if (unclear.isEmpty()) {
            for (String name : request.names()) {
                if (!registry.mayRead(name)) {
                    throw ConsulFailure.hidden("cannot confirm that the instances are gone", name);
                }
            }
        }
        return machine -> machine.deletionAnswered(request.workload(), unclear, null);
    }

    private SyncMachine.Input readFirstNode(String cluster) throws ConsulFailure {
        FirstNode node = registry.records().read(cluster);
        return machine -> machine.installs().read(cluster, node);
    }

    private SyncMachine.Input update(Effect.UpdateNodes request) throws ConsulFailure {
        registry.records().update(request.cluster(), request.update());
        return machine -> machine.installs().updated(request.cluster(), request.update());
    }

    private SyncMachine.Input listPeer(String cluster) throws ConsulFailure {
        Set<Target> targets = new LinkedHashSet<>();
        registry.records()
                .forEachEntry(
                        cluster, entry -> PeerGuard.targetOf(entry, cluster).ifPresent(targets::add));
        return machine -> machine.installs().guardOf(cluster).listed(targets);
    }

    private SyncMachine.Input connect(Effect.Connect request) throws ConsulFailure {
        try {
            List<Target> answering = connector.answering(request.targets(), request.timeout());
            return machine -> machine.installs().guardOf(request.cluster()).connected(answering);
        } catch (IOException failure) {
            // A failure of our own is no silence of theirs.
            throw new ConsulFailure(
                    ConsulFailure.Kind.UNREACHABLE, "cannot open connections: " + Text.causeOf(failure));
        }
    }

    private static SyncMachine.Input aboutInstall(String cluster, Call call) {
        return attempt(call, failure -> machine -> machine.installs().failed(cluster, failure));
    }

    private static SyncMachine.Input readFailed(String location, ConsulFailure failure) {
        return machine -> machine.resync().readFailed(location, failure);
    }

    private static SyncMachine.Input attempt(Call call, Function<ConsulFailure, SyncMachine.Input> onFailure) {
        try {
            return call.make();
        } catch (ConsulFailure failure) {
            return onFailure.apply(failure);
        } catch (RuntimeException fault) {
            LOG.error("Unexpected failure; starting again from what Consul holds", fault);
            return onFailure.apply(
                    new ConsulFailure(ConsulFailure.Kind.UNAVAILABLE, "unexpected failure, see the operator's log"));
        }
    }
}
