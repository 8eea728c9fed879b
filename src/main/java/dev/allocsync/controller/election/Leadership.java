package dev.allocsync.controller.election;

import java.util.concurrent.atomic.AtomicBoolean;

/** Whether this replica is the one that writes. */
public interface Leadership {
    /** Runs the callback, on any thread, if and when this replica comes to lead. */
    void campaign(Runnable onLeading);

    /** Turns false before any other replica can take over. */
    boolean mayWrite();

    /** Stops writing, and lets another replica take over at once. */
    void resign();

    /** For an install of one replica. */
    static Leadership unopposed() {
        AtomicBoolean leading = new AtomicBoolean();
        return new Leadership() {
            @Override
            public void campaign(Runnable onLeading) {
                leading.set(true);
                onLeading.run();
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
