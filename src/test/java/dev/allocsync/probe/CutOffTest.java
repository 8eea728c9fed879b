package dev.allocsync.probe;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Times are milliseconds, and a check is named by the number of its address. Addresses fall silent at {@link #START}. */
class CutOffTest {
    private static final int INTERVAL = 10_000;
    private static final int TIMEOUT = 2000;
    private static final int TICK = 20;
    private static final int START = 15_000;

    private final Set<Integer> readyPods = new HashSet<>();
    private final CutOff<Integer> cutOff = new CutOff<>(readyPods::contains);
    private final Map<Integer, Long> countedAt = new TreeMap<>();
    private final List<Long> offeredAt = new ArrayList<>();
    private final Map<Long, List<Runnable>> agenda = new HashMap<>();
    private BiPredicate<Integer, Long> answers = (address, time) -> true;
    private long now;

    static IntStream seeds() {
        return IntStream.range(0, 30);
    }

    @Test
    void withOneAddressSilenceCountsAtOnce() {
        cutOff.addWitness(0, "same");
        cutOff.addWitness(1, "same");

        assertThat(cutOff.silenceCounts(0, 0, 10)).isTrue();
    }

    @Test
    void silenceCountsOnceAWitnessAnswersALaterTry() {
        cutOff.addWitness(0, "0");
        cutOff.addWitness(1, "1");

        assertThat(cutOff.silenceCounts(0, 0, 10)).isFalse();

        cutOff.answered(1, 9, 11);
        cutOff.answered(99, 11, 12);
        CutOff.Due<Integer> due = cutOff.advance(13);
        assertThat(due.counted())
                .as("one began too early, and one is no witness")
                .isEmpty();
        assertThat(due.tried()).startsWith(1);
        cutOff.answered(1, 13, 14);
        assertThat(cutOff.advance(15).counted()).containsExactly(0);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void aCutOfUnderHalfAMinuteFailsNoTarget(int seed) {
        long end = START + INTERVAL + TIMEOUT + 6000 + 400L * seed;
        answers = (address, time) -> time < START || time > end;

        play(seed, 2 + seed * seed / 4, 80_000);

        assertThat(countedAt).isEmpty();
        assertThat(offeredAt).isNotEmpty().allMatch(time -> time > START + 5000 && time < end + 1000);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void deadTargetsCountInTimeAsLongAsOthersAnswer(int seed) {
        int addresses = 2 + seed;
        int dead = 1 + seed / 3;
        answers = (address, time) -> address >= dead || time < START;

        play(seed, addresses, 60_000);

        // Where those that are tried are dead too, the probe is made again.
        int bound = START + INTERVAL + TIMEOUT + 1000 + (dead < 3 ? 0 : 2 * TIMEOUT);
        assertThat(countedAt).hasSize(dead).allSatisfy((address, time) -> {
            assertThat(address).isLessThan(dead);
            assertThat(time).isLessThan(bound);
        });
        assertThat(offeredAt).isEmpty();
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void whenNothingAnswersSilenceCountsAfterHalfAMinuteButNeverForAReadyPod(int seed) {
        IntStream.range(0, seed % 2).forEach(readyPods::add);
        answers = (address, time) -> time < START;

        play(seed, 2 + seed, 120_000);

        assertThat(countedAt.keySet()).hasSize(2 + seed - readyPods.size()).noneMatch(readyPods::contains);
        assertThat(countedAt.values())
                .allMatch(time -> time > START + 30_000 && time < START + INTERVAL + TIMEOUT + 30_100);
        assertThat(cutOff.silence()).isEqualTo(new Silence(!readyPods.isEmpty(), true, true));
    }

    @Test
    void aLeaderThatHearsNothingEitherNeitherWaitsNorOffersAgain() {
        cutOff.expectSilence();
        answers = (address, time) -> false;

        play(0, 5, 20_000);

        assertThat(countedAt).hasSize(5);
        assertThat(offeredAt).isEmpty();
    }

    /** Probes each address at a phase of its own, and does what is due, as the scheduler would. */
    private void play(int seed, int addresses, long until) {
        Random random = new Random(seed);
        for (int number = 0; number < addresses; number++) {
            int check = number;
            cutOff.addWitness(check, Integer.toString(check));
            for (long time = random.nextInt(INTERVAL / TICK) * (long) TICK; time < until; time += INTERVAL) {
                at(time, () -> probe(check));
            }
        }
        for (; now < until; now += TICK) {
            agenda.getOrDefault(now, List.of()).forEach(Runnable::run);
            CutOff.Due<Integer> due = cutOff.advance(nanos(now) + 1);
            due.counted().forEach(check -> countedAt.putIfAbsent(check, now));
            due.repeated().forEach(check -> at(now + TICK, () -> probe(check)));
            long began = nanos(now) + 1;
            due.tried().stream()
                    .filter(check -> answers.test(check, now))
                    .forEach(check -> at(now + TICK, () -> cutOff.answered(check, began, nanos(now))));
            if (cutOff.silence().isUnconfirmed()) {
                offeredAt.add(now);
            }
        }
    }

    private void probe(int check) {
        long began = nanos(now);
        if (answers.test(check, now)) {
            cutOff.forget(check);
            cutOff.answered(check, began, began);
        } else {
            at(now + TIMEOUT, () -> {
                if (cutOff.silenceCounts(check, began, nanos(now))) {
                    countedAt.putIfAbsent(check, now);
                }
            });
        }
    }

    private void at(long time, Runnable action) {
        agenda.computeIfAbsent(time, unused -> new ArrayList<>()).add(action);
    }

    private static long nanos(long millis) {
        return millis * 1_000_000;
    }
}
