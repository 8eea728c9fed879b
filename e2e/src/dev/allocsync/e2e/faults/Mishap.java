package dev.allocsync.e2e.faults;

import dev.allocsync.e2e.rig.Mode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/** The faults. Those of one lane follow each other, and the lanes run at once. */
enum Mishap {
    KILL_LEADER(Lane.KUBERNETES),
    PAUSE_LEADER(Lane.KUBERNETES),
    CUT_LEADER_OFF_API_SERVER(Lane.KUBERNETES),
    RESTART_API_SERVER(Lane.KUBERNETES),
    API_SERVER_AWAY(Lane.KUBERNETES),
    DELETE_LEASE(Lane.KUBERNETES),
    KILL_CONSUL_LEADER(Lane.CONSUL),
    RESTORE_SNAPSHOT(Lane.CONSUL),
    RIVAL_CLAIMS(Lane.CONSUL),
    GUARD_MARKS(Lane.CONSUL),
    DELAY(Lane.PROXY),
    DROP(Lane.PROXY),
    LOSE_ANSWER(Lane.PROXY),
    ANSWER_429(Lane.PROXY),
    ANSWER_500(Lane.PROXY),
    LATE_WRITE(Lane.PROXY),
    KILL_AGENT(Lane.AGENTS),
    PAUSE_AGENT(Lane.AGENTS),
    WIPE_AGENT(Lane.AGENTS);

    enum Lane {
        KUBERNETES,
        CONSUL,
        PROXY,
        /** Only in nodes mode. */
        AGENTS
    }

    private final Lane lane;

    Mishap(Lane lane) {
        this.lane = lane;
    }

    Lane lane() {
        return lane;
    }

    static List<Mishap> of(Mode mode) {
        return Stream.of(values())
                .filter(mishap -> mishap.lane != Lane.AGENTS || mode == Mode.NODES)
                .toList();
    }

    /** Deals from shuffled decks, so that every fault comes once before any comes twice. */
    static List<Mishap> deal(Mode mode, int count, Random random) {
        List<Mishap> dealt = new ArrayList<>();
        while (dealt.size() < count) {
            List<Mishap> deck = new ArrayList<>(of(mode));
            Collections.shuffle(deck, random);
            dealt.addAll(deck);
        }
        return dealt.subList(0, count);
    }
}
