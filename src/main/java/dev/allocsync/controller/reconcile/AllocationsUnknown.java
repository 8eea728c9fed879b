package dev.allocsync.controller.reconcile;

import dev.allocsync.model.Problem;

/** The workload's source cannot be read now. To declare it would remove its instances, or keep stale ones. */
public final class AllocationsUnknown extends Exception {
    private static final long serialVersionUID = 1;

    final transient Problem why;

    AllocationsUnknown(Problem why) {
        super(why.message(), null, false, false);
        this.why = why;
    }
}
