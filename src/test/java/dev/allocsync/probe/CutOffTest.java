package dev.allocsync.probe;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Times are milliseconds, and a check is named by the number of its address. */
class CutOffTest {
    private static final int INTERVAL = 10_000;
    private static final int TIMEOUT = 2000;

    private final CutOff<Integer> cutOff = new CutOff<>();
    private final Set<Integer> counted = new TreeSet<>();
    private final List<Long> cutOffAt = new ArrayList<>();

    static IntStream seeds() {
        return IntStream.range(0, 30);
    }

    @Test
    void withFewAddressesSilenceCountsAtOnce() {
        witnesses(CutOff.FEWEST_WITNESSES - 1);
        cutOff.addWitness("0");

        assertThat(cutOff.silenceCounts(0, "0", 0, 10, CutOff.NOT_SILENT)).isTrue();
    }

    @Test
    void silenceCountsOnceAnotherWitnessAnswersALaterProbe() {
        witnesses(20);

        assertThat(cutOff.silenceCounts(0, "0", 0, 10, CutOff.NOT_SILENT)).isFalse();

        assertThat(cutOff.answered("1", 9, 11)).as("began too early").isEmpty();
        assertThat(cutOff.answered("0", 12, 13)).as("the same address").isEmpty();
        assertThat(cutOff.answered("on the own node", 14, 15)).isEmpty();
        assertThat(cutOff.answered("1", 16, 17)).containsExactly(0);
        assertThat(cutOff.answered("2", 18, 19)).isEmpty();
    }

    @Test
    void aProbeThatBeganDuringACutDoesNotCountWhenItEndsAfterIt() {
        witnesses(20);
        cutOff.silenceCounts(0, "0", 0, 10, CutOff.NOT_SILENT);
        cutOff.silenceCounts(1, "1", 1, 11, CutOff.NOT_SILENT);
        assertThat(cutOff.answered("2", 15, 16)).isEmpty();

        assertThat(cutOff.silenceCounts(3, "3", 12, 22, CutOff.NOT_SILENT)).isFalse();

        assertThat(cutOff.answered("2", 30, 31)).isEmpty();
    }

    @Test
    void whenTheTargetsAreTakenForGoneSilenceCountsUntilOneAnswers() {
        play(0, 20, 30_000, (address, time) -> false);
        assertThat(cutOff.isCutOff()).isTrue();

        cutOff.countSilence();

        assertThat(cutOff.isCutOff()).isFalse();
        assertThat(cutOff.silenceCounts(0, "0", 40_000, 42_000, 30_000)).isTrue();
        cutOff.answered("1", 43_000, 43_001);
        assertThat(cutOff.silenceCounts(0, "0", 50_000, 52_000, 40_000)).isFalse();
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void aCutFailsNoTargetAndIsNoticedWhileItLasts(int seed) {
        long end = 45_000 + 1000L * seed;

        play(seed, 20 + 7 * seed, 120_000, (address, time) -> time < 15_000 || time > end);

        assertThat(counted).isEmpty();
        assertThat(cutOffAt).isNotEmpty().allMatch(time -> time > 15_000 && time < end + INTERVAL);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void deadTargetsCountAsLongAsOneOtherAnswers(int seed) {
        int dead = 1 + seed % 19;

        play(seed, 20, 60_000, (address, time) -> address >= dead || time < 15_000);

        assertThat(counted)
                .containsExactlyElementsOf(IntStream.range(0, dead).boxed().toList());
        assertThat(cutOffAt).isEmpty();
    }

    private void witnesses(int count) {
        IntStream.range(0, count).forEach(address -> cutOff.addWitness(Integer.toString(address)));
    }

    /** Probes each address at a phase of its own. */
    private void play(int seed, int addresses, long until, BiPredicate<Integer, Long> answers) {
        witnesses(addresses);
        Random random = new Random(seed);
        Map<Long, List<Runnable>> endings = new TreeMap<>();
        Map<Integer, Long> silentBefore = new HashMap<>();
        for (int number = 0; number < addresses; number++) {
            int check = number;
            String address = Integer.toString(check);
            for (long time = random.nextInt(INTERVAL); time < until; time += INTERVAL) {
                long began = time;
                boolean answered = answers.test(check, began);
                long ended = began + (answered ? 2 : TIMEOUT);
                endings.computeIfAbsent(ended, unused -> new ArrayList<>()).add(() -> {
                    long before = silentBefore.getOrDefault(check, CutOff.NOT_SILENT);
                    silentBefore.put(check, answered ? CutOff.NOT_SILENT : began);
                    if (answered) {
                        cutOff.forget(check);
                        counted.addAll(cutOff.answered(address, began, ended));
                    } else if (cutOff.silenceCounts(check, address, began, ended, before)) {
                        counted.add(check);
                    }
                    if (cutOff.isCutOff()) {
                        cutOffAt.add(ended);
                    }
                });
            }
        }
        endings.values().forEach(all -> all.forEach(Runnable::run));
    }
}
