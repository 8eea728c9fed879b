package dev.allocsync.sync.report;

import dev.allocsync.model.Problem;
import dev.allocsync.sync.EditStatus;
import java.util.List;

/**
 * What the status of a workload says of an edit that has yet to take over.
 *
 * @param problems why it is held
 * @param isUnderWay whether it is being tried or written, or has left allocations of the applied spec to be removed
 * @param isUntried whether it was accepted though the operator could not try it
 */
public record RolloutView(EditStatus status, List<Problem> problems, boolean isUnderWay, boolean isUntried) {}
