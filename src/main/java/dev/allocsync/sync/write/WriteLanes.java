package dev.allocsync.sync.write;

import dev.allocsync.sync.Effect;
import dev.allocsync.sync.LocationView;
import dev.allocsync.sync.step.Lanes;
import dev.allocsync.sync.step.Step;

/** Bounds the writes of one lane that are under way: those that call a member's agent, and apart from them the rest. */
final class WriteLanes {
    private static final int TO_CATALOG = 4;

    private final Lanes toAgents;

    /** To the catalog, or to the install's one agent. */
    private int toCatalog;

    WriteLanes(Step step) {
        toAgents = new Lanes(step);
    }

    boolean hasRoom(boolean hasMembers) {
        return toCatalog < TO_CATALOG || (hasMembers && toAgents.hasRoom());
    }

    boolean hasRoomFor(LocationView location) {
        return location.agent() == null ? toCatalog < TO_CATALOG : toAgents.hasRoom();
    }

    int taken() {
        return toCatalog + toAgents.taken().size();
    }

    long nextRoom() {
        return toAgents.nextRoom();
    }

    void take(Effect.Write request) {
        if (request.agent() == null) {
            toCatalog++;
        } else {
            toAgents.take(request.location());
        }
    }

    void release(Effect.Write request) {
        if (request.agent() == null) {
            toCatalog--;
        } else {
            toAgents.release(request.location());
        }
    }
}
