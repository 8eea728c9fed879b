package dev.allocsync.controller.election;

import dev.allocsync.model.Term;
import dev.allocsync.sync.Standing;
import java.util.concurrent.atomic.AtomicBoolean;

/** Whether this replica is the one that writes. */
public interface Leadership {
    /** What a leader hears. The calls come in order, and must not block for long. */
    interface Listener {
        void startLeading();

        /** Comes before {@link #startLeading} too. */
        void renewed(Term term);

        /** Whether it can do something useful, and safe, once its term has run out. */
        boolean canGoOnPastTerm();

        /** It must end the process at once. */
        void lost();

        /** A standby wants the Lease that was offered. It should stop, and resign. */
        void handOver(Offer offer);
    }

    void campaign(Listener listener);

    /** Turns false before any other replica can take over. */
    boolean mayWrite();

    /** While it is, the Lease is on offer. It leads on until a standby asks for it. */
    default void setCutOff(boolean isCutOff) {}

    /** Takes what Consul has told the leader. It does not block. */
    default void heed(Standing standing) {}

    /** Whether the last leader handed the Lease to this replica because it could reach none of its targets. */
    default boolean tookOffer() {
        return false;
    }

    /** Lets another replica take over at once. */
    void resign();

    /** For an install of one replica. */
    static Leadership unopposed() {
        AtomicBoolean leading = new AtomicBoolean();
        return new Leadership() {
            @Override
            public void campaign(Listener listener) {
                leading.set(true);
                listener.startLeading();
            }

            @Override
            public boolean mayWrite() {
                return leading.get();
            }

            @Override
            public void resign() {
                leading.set(false);
            }
        };
    }
}
