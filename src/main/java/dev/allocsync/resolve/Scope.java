package dev.allocsync.resolve;

import dev.allocsync.model.Allocation;
import dev.allocsync.model.Mistake;
import dev.allocsync.model.Network;

/** What variables stand for in one instance. It counts the text, since variables can multiply a small spec. */
final class Scope {
    /** Small enough for one request to Consul, even if every character must be escaped. */
    private static final int MAX_TEXT = 64 * 1024;

    private final Allocation allocation;
    private final Network network;
    private int text;

    Scope(Allocation allocation, Network advertised) {
        this.allocation = allocation;
        this.network = advertised;
    }

    Allocation allocation() {
        return allocation;
    }

    /** The network that the service advertises. */
    Network network() {
        return network;
    }

    int text() {
        return text;
    }

    String counted(String more, String field) {
        text += more.length() + 4;
        if (text > MAX_TEXT) {
            throw Mistake.on(
                    allocation, field, "gives an instance with over 64 KiB of text; shorten its tags, meta and checks");
        }
        return more;
    }
}
