package dev.allocsync.cli.importer.nomad;

import org.jspecify.annotations.Nullable;

/**
 * Where a service stands in its job, and where its workload will run.
 *
 * @param task null for a group's service
 * @param address of the one listed allocation; null to select Pods
 */
record ServiceScope(
        Job job,
        Job.Group group,
        Job.@Nullable Task task,
        Ports ports,
        @Nullable String address) {
    boolean forPods() {
        return address == null;
    }

    String taskName() {
        return task == null ? "" : task.name();
    }

    ServiceScope in(Job.Task other) {
        return new ServiceScope(job, group, other, ports, address);
    }
}
