package dev.allocsync.controller.reconcile;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.model.Install;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.source.AllocationSource;
import dev.allocsync.source.StoredSpec;
import dev.allocsync.sync.Declaration;
import dev.allocsync.threads.Daemons;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Has a standby list what its workloads need, so that it waits for no list when it takes over. A cache fills once a source
 * has read it, and keeps the annotations that a spec names only while its source is open. So the sources stay open, of the
 * applied spec too while an edit is held. Its state belongs to its one thread.
 */
public final class StandbyCaches {
    private static final Logger LOG = LoggerFactory.getLogger(StandbyCaches.class);
    private static final int PERIOD_SECONDS = 2;

    /** By then the reconciler has opened sources of its own. */
    private static final int OVERLAP_SECONDS = 60;

    private final Install install;
    private final Declarations.Opener sources;
    private final Supplier<Stream<ConsulWorkload>> workloads;
    private final ScheduledExecutorService thread = Daemons.pool("standby", 1);
    private Map<Specs, List<OpenSource>> open = Map.of();
    private volatile boolean isStopped;

    /** @param applied as the status stores it */
    private record Specs(WorkloadKey key, Declaration.Version version, String applied) {
        static Specs of(ConsulWorkload workload) {
            WorkloadStatus.Applied applied = workload.getStatus().applied();
            return new Specs(
                    WorkloadKey.of(workload), Declaration.Version.of(workload), applied == null ? "" : applied.spec());
        }
    }

    private static final class OpenSource {
        private final AllocationSource source;
        private boolean isKnown;

        OpenSource(AllocationSource source) {
            this.source = source;
        }

        /** Once it is known too, since it gathers changes until it is read. */
        void read() {
            isKnown = source.read(!isKnown).known();
        }

        void close() {
            source.close();
        }
    }

    public StandbyCaches(Install install, Declarations.Opener sources, Supplier<Stream<ConsulWorkload>> workloads) {
        this.install = install;
        this.sources = sources;
        this.workloads = workloads;
    }

    public void start() {
        Future<?> unused = thread.scheduleWithFixedDelay(this::fill, PERIOD_SECONDS, PERIOD_SECONDS, TimeUnit.SECONDS);
    }

    /** The reconciler reads the sources from now on. */
    public void stop() {
        isStopped = true;
        Future<?> unused = thread.schedule(
                () -> {
                    replaceWith(Map.of());
                    thread.shutdown();
                },
                OVERLAP_SECONDS,
                TimeUnit.SECONDS);
    }

    void fill() {
        if (isStopped) {
            return;
        }
        Map<Specs, List<OpenSource>> next = new HashMap<>();
        workloads.get().forEach(workload -> next.computeIfAbsent(Specs.of(workload), specs -> read(specs, workload)));
        replaceWith(next);
    }

    private List<OpenSource> read(Specs specs, ConsulWorkload workload) {
        List<OpenSource> opened = open.getOrDefault(specs, new ArrayList<>(1));
        try {
            if (!open.containsKey(specs)) {
                Stream.of(workload.getSpec(), StoredSpec.appliedIn(workload))
                        .distinct()
                        .forEach(spec -> opened.add(open(specs.key(), spec)));
            }
            opened.forEach(OpenSource::read);
        } catch (RuntimeException fault) {
            // One workload must not end a standby. The leader meets the same fault, and reports it.
            LOG.debug("Cannot read the source of {}: {}", specs.key(), Text.causeOf(fault));
        }
        return opened;
    }

    private OpenSource open(WorkloadKey key, WorkloadSpec spec) {
        return new OpenSource(sources.open(key, spec, new Resolver(install, key, spec).variables()));
    }

    private void replaceWith(Map<Specs, List<OpenSource>> next) {
        open.forEach((specs, opened) -> {
            if (!next.containsKey(specs)) {
                opened.forEach(OpenSource::close);
            }
        });
        open = next;
    }
}
