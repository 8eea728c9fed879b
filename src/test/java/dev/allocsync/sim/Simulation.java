package dev.allocsync.sim;

import com.google.common.base.Throwables;
import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import java.util.stream.LongStream;

/** Runs seeds from the command line: {@code FIRST [COUNT [AGENTS]]}. One seed alone prints all that happens in it. */
public final class Simulation {
    private Simulation() {}

    public static void main(String[] args) {
        long first = args.length > 0 ? Long.parseLong(args[0]) : 0;
        long count = args.length > 1 ? Long.parseLong(args[1]) : 1;
        int agents = args.length > 2 ? Integer.parseInt(args[2]) : 0;
        Multiset<World.Shape> shapes = ConcurrentHashMultiset.create();
        Totals totals = new Totals();
        long failed = LongStream.range(first, first + count)
                .parallel()
                .filter(seed -> {
                    World world = new World(
                            seed, Sabotage.NONE, count == 1 && agents == 0 ? System.out::println : null, agents);
                    shapes.add(world.shape);
                    try {
                        world.run();
                        return false;
                    } catch (AssertionError | RuntimeException failure) {
                        System.out.println(
                                "seed " + seed + " (" + world.shape + (world.hasResync() ? "" : ", no resync") + "): "
                                        + (failure instanceof Violation
                                                ? failure.getMessage()
                                                : Throwables.getStackTraceAsString(failure)));
                        return true;
                    } finally {
                        totals.add(world.oracle.excuses.totals);
                    }
                })
                .count();
        System.out.println(shapes);
        System.out.println(totals);
        System.out.println((count - failed) + " passed, " + failed + " failed");
        System.exit(failed == 0 ? 0 : 1);
    }
}
