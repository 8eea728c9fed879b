package dev.allocsync.sync.write;

import dev.allocsync.sync.Effect;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** The changes of some allocations, for one request to one location. */
final class Batch {
    private final List<Effect.Write.Item> items = new ArrayList<>();

    /** For how many more services and checks. */
    private int room;

    Batch(int room) {
        this.room = room;
    }

    List<Effect.Write.Item> items() {
        return Collections.unmodifiableList(items);
    }

    int room() {
        return room;
    }

    /** An allocation that fits no batch gives as much as fits, and the rest later. Returns false if it must wait. */
    boolean add(List<Effect.Write.Item> ofAllocation) {
        if (!items.isEmpty()
                && ofAllocation.stream().mapToInt(item -> item.change().size()).sum() > room) {
            return false;
        }
        for (Effect.Write.Item item : ofAllocation) {
            room -= item.change().size();
            if (room < 0 && !items.isEmpty()) {
                break;
            }
            items.add(item);
        }
        return true;
    }
}
