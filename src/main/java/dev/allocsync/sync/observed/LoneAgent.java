package dev.allocsync.sync.observed;

import dev.allocsync.sync.LocationView;

/** The one agent of agent mode. It is known by its address, so no list of members tells of it and no route avoids it. */
final class LoneAgent extends KnownLocation {
    LoneAgent(String name, long lateWriteUntil) {
        super(name, Phase.UNREAD, lateWriteUntil);
    }

    @Override
    public LocationView view() {
        return new LocationView(name(), LocationView.Route.LONE_AGENT, isOpen(), null, 0);
    }

    @Override
    int number() {
        return 0;
    }
}
