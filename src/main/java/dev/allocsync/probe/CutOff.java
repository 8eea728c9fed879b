package dev.allocsync.probe;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Tells a target that is silent from an operator that is cut off from its targets. A witness is a probed address that
 * is not on the operator's own node. With enough of them, a silent probe is held until another address answers a probe
 * that began after it ended, and is dropped if it turns out that nothing answered around it.
 *
 * <p>It does no I/O and reads no clock. Times only need to rise.
 *
 * @param <C> a check
 */
final class CutOff<C> {
    static final int FEWEST_WITNESSES = 20;

    /** For a check whose last probe was not silent. */
    static final long NOT_SILENT = Long.MIN_VALUE;

    private final Multiset<String> witnesses = HashMultiset.create();

    /** The oldest of each check, in the order of their ends. */
    private final Map<C, Held> held = new LinkedHashMap<>();

    /** The witnesses that left a probe unanswered which began after the last answer. */
    private final Set<String> silent = new HashSet<>();

    /** Those of them whose probe before that was not silent. */
    private final Set<String> newlySilent = new HashSet<>();

    private long lastAnswer = NOT_SILENT;
    private long lastRecovery = NOT_SILENT;
    private State state = State.CONNECTED;

    private enum State {
        CONNECTED,
        /** Several addresses fell silent together, and none has answered since. */
        IN_DOUBT,
        /** Most addresses are silent, and none has answered for a whole interval of some check. */
        CUT_OFF,
        /** Another replica hears nothing either. */
        TARGETS_GONE
    }

    private record Held(String address, long ended) {}

    void addWitness(String address) {
        witnesses.add(address);
    }

    void removeWitness(String address) {
        witnesses.remove(address);
        if (!witnesses.contains(address)) {
            silent.remove(address);
            newlySilent.remove(address);
        }
        if (hasFewWitnesses()) {
            state = State.CONNECTED;
        }
    }

    /** Drops the check's held probe, because the check has stopped or has a newer result. */
    void forget(C check) {
        held.remove(check);
    }

    /**
     * Notes a silent probe, and says whether it counts at once.
     *
     * @param silentBefore when the check's last probe began, if that was silent too
     */
    boolean silenceCounts(C check, String address, long began, long ended, long silentBefore) {
        if (hasFewWitnesses() || state == State.TARGETS_GONE) {
            return true;
        }
        if (began > lastAnswer && witnesses.contains(address)) {
            silent.add(address);
            if (silentBefore == NOT_SILENT) {
                newlySilent.add(address);
            }
            if (silentBefore > lastAnswer
                    && 2 * silent.size() > witnesses.elementSet().size()) {
                state = State.CUT_OFF;
            } else if (state == State.CONNECTED && newlySilent.size() > 1) {
                state = State.IN_DOUBT;
            }
        }
        if (state != State.CONNECTED) {
            held.clear();
        } else if (began >= lastRecovery) {
            held.putIfAbsent(check, new Held(address, ended));
        }
        return false;
    }

    /** Notes an answer, and gives the checks whose held probes count now. */
    List<C> answered(String address, long began, long ended) {
        if (!witnesses.contains(address)) {
            return List.of();
        }
        if (state != State.CONNECTED) {
            state = State.CONNECTED;
            lastRecovery = ended;
        }
        lastAnswer = ended;
        if (!silent.isEmpty()) {
            silent.clear();
            newlySilent.clear();
        }
        List<C> confirmed = new ArrayList<>();
        for (Iterator<Map.Entry<C, Held>> all = held.entrySet().iterator(); all.hasNext(); ) {
            Map.Entry<C, Held> one = all.next();
            if (one.getValue().ended() >= began) {
                break;
            }
            if (!one.getValue().address().equals(address)) {
                confirmed.add(one.getKey());
                all.remove();
            }
        }
        return confirmed;
    }

    boolean hasHeardAnswer() {
        return lastAnswer != NOT_SILENT;
    }

    /** From now until something answers, silence counts at once. Does nothing unless cut off. */
    void countSilence() {
        if (isCutOff()) {
            state = State.TARGETS_GONE;
        }
    }

    boolean isCutOff() {
        return state == State.CUT_OFF;
    }

    private boolean hasFewWitnesses() {
        return witnesses.elementSet().size() < FEWEST_WITNESSES;
    }
}
