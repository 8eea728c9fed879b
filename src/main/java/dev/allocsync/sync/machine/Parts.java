package dev.allocsync.sync.machine;

import dev.allocsync.sync.desired.DeclaredWorkloads;
import dev.allocsync.sync.desired.HostVetting;
import dev.allocsync.sync.desired.OrphanFindings;
import dev.allocsync.sync.desired.Probes;
import dev.allocsync.sync.desired.TagProbes;
import dev.allocsync.sync.install.Installs;
import dev.allocsync.sync.install.Ownership;
import dev.allocsync.sync.observed.EntryCache;
import dev.allocsync.sync.observed.Locations;
import dev.allocsync.sync.observed.Losses;
import dev.allocsync.sync.observed.Members;
import dev.allocsync.sync.observed.Placement;
import dev.allocsync.sync.observed.Reads;
import dev.allocsync.sync.observed.Resync;
import dev.allocsync.sync.observed.Watches;
import dev.allocsync.sync.step.Step;
import dev.allocsync.sync.write.Batching;
import dev.allocsync.sync.write.OpenWrites;
import dev.allocsync.sync.write.WorkQueue;

/** The parts of the machine. Each owns its state and knows none of the other packages' parts: only this package joins them. */
record Parts(
        Step step,
        Installs installs,
        DeclaredWorkloads declared,
        Probes probes,
        TagProbes tags,
        HostVetting hosts,
        OrphanFindings orphans,
        Locations locations,
        Members members,
        EntryCache cache,
        Placement placement,
        Resync resync,
        Reads reads,
        Watches watches,
        Losses losses,
        WorkQueue queue,
        OpenWrites writes,
        Batching batching,
        Workloads workloads) {

    static Parts of(Step step) {
        Locations locations = new Locations(step);
        Placement placement = new Placement(step, locations);
        Resync resync = new Resync(step, locations, placement);
        WorkQueue queue = new WorkQueue(locations);
        OpenWrites writes = new OpenWrites();
        return new Parts(
                step,
                new Installs(step),
                new DeclaredWorkloads(),
                new Probes(step),
                new TagProbes(step),
                new HostVetting(step),
                new OrphanFindings(),
                locations,
                new Members(step, locations),
                new EntryCache(step, locations),
                placement,
                resync,
                new Reads(step, locations, placement, resync),
                new Watches(step, locations),
                new Losses(step),
                queue,
                writes,
                new Batching(step, locations, queue, writes),
                new Workloads(step));
    }

    Ownership ownership() {
        return installs.ownership();
    }
}
