package dev.allocsync.sim;

/** A Pod, or the program behind a listed allocation. No other ever has its address. */
final class Pod {
    final App app;
    final String name;

    /** An IP, or a host name. */
    final String address;

    /** Its machine; empty if it is listed. */
    final String node;

    boolean isReady = true;
    boolean isListening = true;
    boolean isDrained;

    /** Whether an edit of the list has put another in its place. Its program goes on running. */
    boolean isReplaced;

    /** Whether its host name resolves to an address that checks may not probe. */
    boolean isBarred;

    /** Changes at each recovery, and is in the meta, so that the oracle can tell news from what is stale. */
    int life;

    Pod(App app, String name, String address, String node, int life) {
        this.app = app;
        this.name = name;
        this.address = address;
        this.node = node;
        this.life = life;
    }

    boolean answers() {
        return isListening && !isBarred;
    }

    boolean hasHostName() {
        return address.endsWith(".test");
    }
}
