package dev.allocsync.controller.reconcile;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.controller.Workloads;
import dev.allocsync.model.Install;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.source.AllocationSource;
import dev.allocsync.source.Sources;
import dev.allocsync.sync.Declaration;
import dev.allocsync.threads.Daemons;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Has a standby list what its workloads need, so that it waits for no list when it takes over. A cache fills once a source
 * has read it, so each version of a workload is read until its source knows its allocations.
 */
public final class StandbyCaches {
    private static final Logger LOG = LoggerFactory.getLogger(StandbyCaches.class);
    private static final int PERIOD_SECONDS = 2;

    private final Install install;
    private final Sources sources;
    private final Workloads workloads;
    private final ScheduledExecutorService thread = Daemons.pool("standby", 1);
    private Set<Declaration.Version> listed = Set.of();

    public StandbyCaches(Install install, Sources sources, Workloads workloads) {
        this.install = install;
        this.sources = sources;
        this.workloads = workloads;
    }

    public void start() {
        Future<?> unused = thread.scheduleWithFixedDelay(this::fill, PERIOD_SECONDS, PERIOD_SECONDS, TimeUnit.SECONDS);
    }

    /** The reconciler reads the sources from now on. */
    public void stop() {
        thread.shutdown();
    }

    private void fill() {
        Set<Declaration.Version> next = new HashSet<>();
        workloads.all().forEach(workload -> {
            Declaration.Version version = Declaration.Version.of(workload);
            if (listed.contains(version) || thread.isShutdown() || isListed(workload)) {
                next.add(version);
            }
        });
        listed = next;
    }

    private boolean isListed(ConsulWorkload workload) {
        WorkloadKey key = WorkloadKey.of(workload);
        try (AllocationSource source =
                sources.open(key, workload.getSpec(), new Resolver(install, key, workload.getSpec()).variables())) {
            return source.read(true).known();
        } catch (RuntimeException fault) {
            // One workload must not end a standby. The leader meets the same fault, and reports it.
            LOG.debug("Cannot read the source of {}: {}", key, Text.causeOf(fault));
            return true;
        }
    }
}
