package dev.allocsync.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.allocsync.e2e.rig.LongTest;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** {@code e2e/simulate SEED} prints all that happens in a seed that fails. */
@Execution(ExecutionMode.CONCURRENT)
class SimulationTest {
    private static final int ALL_SEEDS = 300;
    private static final Totals TOTALS = new Totals();

    @AfterAll
    static void printTotals() {
        System.out.println(TOTALS);
    }

    static LongStream seeds() {
        return LongStream.range(0, Boolean.getBoolean(LongTest.PROPERTY) ? ALL_SEEDS : ALL_SEEDS / 3);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void noRuleIsBroken(long seed) {
        World world = new World(seed, Sabotage.NONE, null);

        assertThatNoException().isThrownBy(world::run);
        TOTALS.add(world.oracle.excuses.totals);
    }

    @Test
    void aSeedRepeatsExactly() {
        List<String> first = new ArrayList<>();
        List<String> second = new ArrayList<>();

        LongStream.range(0, 4).forEach(seed -> new World(seed, Sabotage.NONE, first::add).run());
        LongStream.range(0, 4).forEach(seed -> new World(seed, Sabotage.NONE, second::add).run());

        assertThat(first).hasSizeGreaterThan(1000).isEqualTo(second);
    }

    @ParameterizedTest
    @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "NONE")
    void aBrokenOperatorIsFound(Sabotage sabotage) {
        Stream<String> brokenRules = LongStream.range(0, ALL_SEEDS).mapToObj(seed -> {
            Throwable thrown = catchThrowable(new World(seed, sabotage, null)::run);
            return thrown instanceof Violation violation ? violation.rule : "";
        });

        assertThat(brokenRules.anyMatch(sabotage.rule::equals))
                .as(sabotage.rule)
                .isTrue();
    }
}
