package dev.allocsync.probe;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Tells a target that is silent from an operator that is cut off from its targets. A witness is a check of an address that
 * is not on the operator's own node. A silent probe is held, and a few witnesses are tried at once. It counts when one
 * answers. If nothing answered around it, it is made again once something does.
 *
 * <p>It does no I/O and reads no clock. Times are nanoseconds.
 *
 * @param <C> a check
 */
final class CutOff<C> {
    static final int FEWEST_ADDRESSES = 2;

    /** A shorter silence is not worth a change of leader. */
    static final Duration NOTICED_AFTER = Duration.ofSeconds(5);

    static final Duration COUNTS_AFTER = Duration.ofSeconds(30);

    private static final int TRIED_AT_ONCE = 3;

    /** TCP repeats a lost packet after a second, so a later answer does not show that the network worked. */
    private static final Duration ROUND = Duration.ofMillis(900);

    private static final long NEVER = Long.MIN_VALUE;

    private final Predicate<C> isOfReadyPod;

    /** With their addresses. One that is silent moves to the end, so the first are the likeliest to answer. */
    private final Map<C, String> witnesses = new LinkedHashMap<>();

    private final Multiset<String> addresses = HashMultiset.create();

    /** When the oldest silent probe of each ended, in that order. */
    private final Map<C, Long> held = new LinkedHashMap<>();

    /** The witnesses that were silent when last tried. */
    private final Set<C> silent = new HashSet<>();

    /** The addresses of those that have fallen silent since the last answer. */
    private final Set<String> newlySilent = new HashSet<>();

    private final List<C> repeated = new ArrayList<>();

    /** The witnesses that are being tried, while nothing has answered. */
    private List<C> round = List.of();

    private long roundBegan;
    private long lastAnswer = NEVER;
    private long lastAnsweredBegan = NEVER;
    private long lastRecovery = NEVER;
    private long quietSince = NEVER;
    private boolean isExpected;
    private State state = State.CONNECTED;

    private enum State {
        CONNECTED,
        /** Several addresses fell silent together, and none has answered since. */
        IN_DOUBT,
        CUT_OFF,
        /** It has lasted too long, or another replica heard nothing either. */
        TARGETS_GONE
    }

    /**
     * What is to be done now.
     *
     * @param counted the checks whose held probes count
     * @param repeated those whose held probes prove nothing, and that are to be probed again
     * @param tried the witnesses to connect to
     */
    record Due<C>(List<C> counted, List<C> repeated, List<C> tried) {}

    /** @param isOfReadyPod is asked only while nothing answers. Such a check's silence does not count then */
    CutOff(Predicate<C> isOfReadyPod) {
        this.isOfReadyPod = isOfReadyPod;
    }

    void addWitness(C check, String address) {
        witnesses.put(check, address);
        addresses.add(address);
    }

    /** The check has stopped. */
    void remove(C check) {
        held.remove(check);
        silent.remove(check);
        String address = witnesses.remove(check);
        if (address != null) {
            addresses.remove(address);
        }
    }

    /** Drops the check's held probe, because it has a newer result. */
    void forget(C check) {
        held.remove(check);
    }

    /** The last leader heard nothing, so if this one does not either, there is no other to wait for. */
    void expectSilence() {
        isExpected = lastAnswer == NEVER;
    }

    /** Notes a silent probe, and says whether it counts at once. */
    boolean silenceCounts(C check, long began, long ended) {
        noteSilent(check, began);
        if (hasFewAddresses() || (state == State.TARGETS_GONE && !isOfReadyPod.test(check))) {
            return true;
        }
        if (began < lastRecovery) {
            repeated.add(check);
        } else {
            held.putIfAbsent(check, ended);
        }
        return false;
    }

    void answered(C check, long began, long ended) {
        if (!witnesses.containsKey(check)) {
            return;
        }
        if (state != State.CONNECTED) {
            state = State.CONNECTED;
            lastRecovery = ended;
            repeated.addAll(held.keySet());
            held.clear();
        }
        silent.remove(check);
        newlySilent.clear();
        round = List.of();
        lastAnswer = ended;
        lastAnsweredBegan = Math.max(lastAnsweredBegan, began);
        quietSince = NEVER;
        isExpected = false;
    }

    /** Call it many times a second. */
    Due<C> advance(long now) {
        List<C> counted = new ArrayList<>(0);
        if (hasFewAddresses()) {
            state = State.CONNECTED;
        }
        for (Iterator<Map.Entry<C, Long>> all = held.entrySet().iterator(); all.hasNext(); ) {
            Map.Entry<C, Long> one = all.next();
            if (one.getValue() >= lastAnsweredBegan && !hasFewAddresses()) {
                break;
            }
            counted.add(one.getKey());
            all.remove();
        }
        List<C> tried = List.of();
        if (state == State.CONNECTED && held.isEmpty()) {
            quietSince = NEVER;
        } else if (state != State.TARGETS_GONE) {
            tried = nextRound(now);
            counted.addAll(waitOut(now));
        }
        Due<C> due = new Due<>(counted, List.copyOf(repeated), tried);
        repeated.clear();
        return due;
    }

    Silence silence() {
        return switch (state) {
            case CONNECTED, IN_DOUBT -> Silence.NONE;
            case CUT_OFF -> new Silence(true, false, true);
            case TARGETS_GONE -> new Silence(!held.isEmpty(), true, !isExpected);
        };
    }

    /** Empty while a round is under way. */
    private List<C> nextRound(long now) {
        if (!round.isEmpty() && now - roundBegan < ROUND.toNanos()) {
            return List.of();
        }
        round.forEach(check -> noteSilent(check, roundBegan));
        roundBegan = now;
        round = witnesses.keySet().stream().limit(TRIED_AT_ONCE).toList();
        return round;
    }

    /** Gives the checks whose held probes count because nothing has answered for too long. */
    private List<C> waitOut(long now) {
        quietSince = quietSince == NEVER ? now : quietSince;
        if (now - quietSince >= (isExpected ? NOTICED_AFTER : COUNTS_AFTER).toNanos()) {
            state = State.TARGETS_GONE;
            List<C> gone = held.keySet().stream().filter(isOfReadyPod.negate()).toList();
            gone.forEach(held::remove);
            return gone;
        }
        if (now - quietSince >= NOTICED_AFTER.toNanos()) {
            state = State.CUT_OFF;
        }
        return List.of();
    }

    private void noteSilent(C check, long began) {
        String address = witnesses.remove(check);
        if (address == null) {
            return;
        }
        witnesses.put(check, address);
        if (silent.add(check) && began > lastAnswer) {
            newlySilent.add(address);
        }
        if (state == State.CONNECTED && newlySilent.size() > 1) {
            state = State.IN_DOUBT;
        }
    }

    private boolean hasFewAddresses() {
        return addresses.elementSet().size() < FEWEST_ADDRESSES;
    }
}
