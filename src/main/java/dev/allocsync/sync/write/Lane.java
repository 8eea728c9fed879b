package dev.allocsync.sync.write;

import dev.allocsync.sync.decide.Urgency;

/** Health is written apart from all else, so that it waits for no other kind of write. */
enum Lane {
    HEALTH,
    EDITS;

    static Lane of(Urgency urgency) {
        return urgency == Urgency.HEALTH ? HEALTH : EDITS;
    }
}
