package dev.allocsync.resolve;

import dev.allocsync.model.Allocation;
import dev.allocsync.model.Check;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;
import java.util.List;

/** Ends the resolving of one service on one allocation, with a problem. */
final class Mistake extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final transient Problem problem;
    private final transient List<Check> soundChecks;

    Mistake(Problem problem) {
        this(problem, List.of());
    }

    private Mistake(Problem problem, List<Check> soundChecks) {
        super(problem.message(), null, false, false);
        this.problem = problem;
        this.soundChecks = soundChecks;
    }

    Mistake(String field, String cause) {
        this(Problem.invalid(field, cause));
    }

    /** The spec does not fit this allocation. A Pod or an endpoint may yet be replaced by one that fits. */
    static Mistake on(Allocation allocation, String field, String cause) {
        Reason reason = allocation.origin().isListed() ? Reason.INVALID_SPEC : Reason.ALLOCATION_UNRESOLVED;
        return new Mistake(Problem.at(reason, field, "allocation " + Text.quote(allocation.name()) + " " + cause));
    }

    /** For a mistake in one check, which need not stop the instance's others. */
    Mistake leaving(List<Check> others) {
        return new Mistake(problem, others);
    }

    Problem problem() {
        return problem;
    }

    List<Check> soundChecks() {
        return soundChecks;
    }
}
