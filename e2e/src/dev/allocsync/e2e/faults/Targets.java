package dev.allocsync.e2e.faults;

import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import java.util.List;
import java.util.Map;

/** What the checks probe: two ports on each live address and on the mortal one, and nothing on the dead one. */
final class Targets {
    static final List<String> LIVE = List.of("127.2.0.1", "127.2.0.2", "127.2.0.3");
    static final String MORTAL = "127.2.0.8";
    static final String DEAD = "127.2.0.9";

    private final Map<String, Integer> ports = Map.of("web", Ports.free(), "admin", Ports.free());
    private final int closedPort = Ports.free();
    private final List<HttpTarget> mortals;

    Targets(Rig rig) {
        LIVE.forEach(address -> ports.values().forEach(port -> rig.http(address, port)));
        mortals = ports.values().stream().map(port -> rig.http(MORTAL, port)).toList();
    }

    /** By label. */
    Map<String, Integer> ports() {
        return ports;
    }

    int closedPort() {
        return closedPort;
    }

    void killMortal() {
        mortals.forEach(HttpTarget::stop);
    }

    void reviveMortal() {
        mortals.forEach(HttpTarget::start);
    }
}
