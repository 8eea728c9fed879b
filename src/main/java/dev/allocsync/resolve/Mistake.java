package dev.allocsync.resolve;

import dev.allocsync.model.Allocation;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;

/** Ends the resolving of one service on one allocation, with a problem. */
final class Mistake extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final transient Problem problem;

    Mistake(Problem problem) {
        super(problem.message(), null, false, false);
        this.problem = problem;
    }

    Mistake(String field, String cause) {
        this(Problem.invalid(field, cause));
    }

    /** The spec does not fit this allocation. A Pod or an endpoint may yet be replaced by one that fits. */
    static Mistake on(Allocation allocation, String field, String cause) {
        Reason reason = allocation.origin().isListed() ? Reason.INVALID_SPEC : Reason.ALLOCATION_UNRESOLVED;
        return new Mistake(Problem.at(reason, field, "allocation " + Text.quote(allocation.name()) + " " + cause));
    }

    Problem problem() {
        return problem;
    }
}
