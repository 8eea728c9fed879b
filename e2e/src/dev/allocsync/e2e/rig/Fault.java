package dev.allocsync.e2e.rig;

import java.time.Duration;

/** What the proxy does with a request, instead of passing it on at once. */
public sealed interface Fault {
    /** Passes it on late, even if the caller has given up by then. */
    static Fault delay(Duration time) {
        return new Delay(time);
    }

    /** Passes it on when the rule is closed. */
    static Fault hold() {
        return new Delay(Duration.ofDays(1));
    }

    /** Closes the connection. Consul never sees the request. */
    static Fault drop() {
        return new Drop(false);
    }

    /** Lets Consul carry it out, and closes the connection without the answer. */
    static Fault loseAnswer() {
        return new Drop(true);
    }

    /** Lets Consul carry it out, and sends the answer a byte at a time until the rule is closed. */
    static Fault trickle(Duration perByte) {
        return new Trickle(perByte);
    }

    static Fault fail(int status, String body) {
        return new Fail(status, body);
    }

    record Delay(Duration time) implements Fault {}

    record Drop(boolean afterConsul) implements Fault {}

    record Trickle(Duration perByte) implements Fault {}

    record Fail(int status, String body) implements Fault {}
}
